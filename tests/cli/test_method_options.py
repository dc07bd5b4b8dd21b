import subprocess
import sys
from dataclasses import fields

import pytest
import typer
from typer.testing import CliRunner

from screening.cli.method_options import with_method_options
from screening.errors import UsageError
from screening.similarity.methods import METHODS, parse

app = typer.Typer()


@app.command()
@with_method_options
def show(name: str, *, method: str):
    print(name, method, sep=":")


def spec(*options):
    done = CliRunner().invoke(app, ["x", *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output.strip().removeprefix("x:")


def test_options_reach_the_command_as_one_spec():
    assert spec() == "default"
    assert parse(spec("--method", "paper", "--length", "5", "--whole")) == parse("paper length=5 whole=true")
    assert parse(spec("--no-rests", "--method", "align gap=2")) == parse("align gap=2 rests=false")


@pytest.mark.parametrize("options", [["--length", "5"], ["--method", "align", "--overlap", "0"]])
def test_another_methods_option_is_a_usage_error(options):
    with pytest.raises(UsageError, match="it is for --method paper"):
        spec(*options)


def test_every_parameter_of_every_method_is_an_option():
    options = {option.name for option in typer.main.get_command(app).params}
    assert {field.name for method in METHODS.values() for field in fields(method) if field.repr} <= options


def test_help_needs_no_numerical_library():
    code = "import sys, screening.cli.method_options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
