# From the repository's root:  docker build -f deploy/Dockerfile -t melscreen:0.2.0 .
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY screening screening
# Bytecode makes each process start several times sooner.
RUN UV_PROJECT_ENVIRONMENT=/opt/melscreen uv sync --frozen --no-dev --no-editable --compile-bytecode \
    --extra audio --extra serve --extra postgres

FROM python:3.12-slim
RUN useradd --uid 10001 --user-group --create-home melscreen \
    && install --directory --owner melscreen --group melscreen /data /var/cache/melscreen
COPY --from=build /opt/melscreen /opt/melscreen
ENV PATH=/opt/melscreen/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/melscreen
USER 10001:10001
# The demo compiles the kernels into the cache. A host with another CPU model compiles them again on first use.
WORKDIR /data
RUN melscreen demo && rm -r melscreen-demo
CMD ["melscreen", "--help"]
