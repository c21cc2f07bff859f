import subprocess

import pytest


@pytest.fixture
def check_main_job(tmp_path):
    """Queries, converts and reports on the samples installed under a prefix, with its program."""

    def check(prefix):
        def weft(*arguments):
            return subprocess.check_output(["weft", *arguments], text=True, cwd=tmp_path, env=user)

        user = {"PATH": str(prefix / "bin")}
        samples = prefix / "share/doc/weft/samples"
        count = ["-f", "csv", "-c", "SELECT count(*) AS n FROM gem5_inst"]
        assert weft("sql", samples / "gem5/gem5_inst_rv64_timing.pb.gz", *count) == "n\n227784\n"
        weft("convert", samples / "armnn/two_networks.armnn", "-o", "run.pftrace")
        assert "conv2" in weft("report", "run.pftrace", "--only", "slices")
        weft("report", samples / "nvidia/made_train.sqlite", "-o", "page.html")
        assert "conv_backward" in (tmp_path / "page.html").read_text()

    return check
