from tests.workflows.lab import lab, lab_template  # noqa: F401
