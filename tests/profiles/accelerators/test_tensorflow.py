"""tf-1.6-gpu, with the real wheel and stand-ins for NVIDIA's two downloads."""

import pytest

from tests.profiles.accelerators import standins
from tests.profiles.accelerators.conftest import child
from tests.support import PREFIX, output_of, report_of, statuses

pytestmark = pytest.mark.slow

CHECK = ("TensorFlow lacks only the driver", "cpu")


def test_the_toolchain_builds_from_the_shipped_lock(engine):
    options = ["--locked", "--target", "toolchain", "--tag", f"envgen/{PREFIX}tf-gpu:toolchain"]
    assert output_of(engine, report_of("build", "tf-1.6-gpu", *options)["image"], "python", "-V") == "Python 3.6.15\n"


def test_the_image_has_every_library_that_the_wheel_links_but_the_driver(engine, tmp_path):
    cuda, cudnn = map(standins.with_hash, standins.cuda_9(tmp_path))
    sets = ["--set", f"cuda={cuda}", "--set", f"cudnn={cudnn}"]
    report = report_of("build", child(tmp_path, "tf-1.6-gpu"), *sets)
    assert [key for key, status in statuses(report).items() if status != "skipped"] == [CHECK]
    assert report["verified"]
    kept = output_of(engine, report["image"], "ls", "/usr/local/cuda/lib64").split()
    names = ("cublas", "cudart", "cudnn", "cufft", "cupti", "curand", "cusolver")
    assert {file.partition(".so.")[0] for file in kept} == {f"lib{name}" for name in names}

    broken = report_of(
        "build", child(tmp_path, "tf-1.6-gpu", run=["rm /usr/local/cuda/lib64/libcufft*"]), *sets, code=1
    )
    assert statuses(broken)[CHECK] == "failed"
