import re
from pathlib import Path

import pytest

from screening.errors import UsageError
from screening.workflows.jobs import AuditJob, DuplicatesJob, NightlyJob, load_job

JOBS = Path(__file__).parents[2] / "jobs"
NIGHTLY = 'job = "nightly"\ncatalog = "catalog"\ninbox = "inbox"\nresults = "results"\n'
AUDIT = 'job = "audit"\ncatalog = "catalog"\nresults = "results"\n'


@pytest.mark.parametrize(
    ("name", "kind"), [("nightly", NightlyJob), ("ai-audit", AuditJob), ("duplicates", DuplicatesJob)]
)
def test_the_shipped_job_files_show_only_real_keys_and_true_defaults(name, kind, tmp_path):
    job = load_job(JOBS / f"{name}.toml")
    assert isinstance(job, kind)
    for key in job.model_fields_set - {"baseline"}:
        assert kind.model_fields[key].is_required() or getattr(job, key) == kind.model_fields[key].default
    uncommented = re.sub(r"^# (?!workers)(\w+ = )", r"\1", (JOBS / f"{name}.toml").read_text(), flags=re.M)
    (tmp_path / "job.toml").write_text(uncommented)
    full = load_job(tmp_path / "job.toml")
    assert full.cluster.tls_key == tmp_path / "certs" / "client.key"
    assert getattr(full, "screening", None) == getattr(job, "screening", None)


def test_paths_are_relative_to_the_job_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "job.toml").write_text(NIGHTLY.replace('"inbox"', '"../收件箱"'), "utf-8-sig", newline="\r\n")
    job = load_job(tmp_path / "job.toml")
    assert (job.catalog, job.inbox) == (tmp_path / "catalog", tmp_path.parent / "收件箱")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NIGHTLY + "retention_day = 3", "retention_day: unknown key. Did you mean retention_days?"),
        (NIGHTLY + "top = 3", "top: unknown key. Did you mean screening.top?"),
        (
            NIGHTLY + "[cluster]\nreplace = true",
            "cluster.replace: unknown key. Did you mean replace, above the first table?",
        ),
        (NIGHTLY + "[screening]\ntop = 0", "screening.top: "),
        (NIGHTLY + "[screening]\ntop = true", "screening.top: "),
        (NIGHTLY + "[screening]\nmax_evalue = nan", "screening.max_evalue: "),
        (NIGHTLY + '[screening]\nmethod = "best"', "screening.method: "),
        (NIGHTLY + '[cluster]\nworkers = 2\nscheduler = "127.0.0.1:1"', "cluster: give either"),
        (NIGHTLY + 'replace = "no"', "replace: "),
        (NIGHTLY.replace('inbox = "inbox"', ""), "inbox: this key is required"),
        (NIGHTLY.replace('"inbox"', '""'), "inbox: is empty"),
        (NIGHTLY.replace('"inbox"', "3"), "inbox: must be a path in quotes"),
        (NIGHTLY.replace('"inbox"', '"."'), "catalog: must lie outside the inbox"),
        (NIGHTLY.replace("nightly", "weekly"), "job: must be one of 'nightly', 'audit', 'duplicates'"),
        (NIGHTLY + "replace = yes", "line 5"),
        (AUDIT + 'generated = "a"\nmax_flag_rate = 5', "max_flag_rate: "),
        (AUDIT + "generated = []", "generated: "),
    ],
)
def test_a_fault_in_a_job_file_is_named_by_its_key(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)):
        load_job(tmp_path / "job.toml")
