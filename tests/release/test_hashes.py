"""The hash of a build's inputs is its tag in a registry. If a value here changes, users lose the images they pushed.

Every value is the tag that the release's `pull` asked for.
"""

import pytest

pytestmark = pytest.mark.usefixtures("empty_store")

# By name, route and --set. Only a deliberate edit of a built-in profile or of its lock may change its rows.
BUILT_IN = {
    "gpu-dump-modern binary": "4fb0d97fa4568abb2ffaac18ad9192c1f6f74ff02381d45df57f1f17d17b1499",
    "gpu-dump binary": "f6d541e851e5cf8382f6940ab0a40a3b48174c372f0f8356d7bee18d5a8c408c",
    "gpu-dump source": "f56dc491c886a6a456282dd7520f83fbe7a5c221967eb3ebc54bc281a7378092",
    "hdf5 source": "175ad10c96957107febb14b78ea24549e0b56ed2ae6b7280b141ab5b6ece9ef4",
    "hdf5 source platform=linux/arm64": "c37848367f2d30e9db522f6aca6937891c03e79c935ef296c32970bbced1ecb5",
    "npu-dump binary": "277b917a1496271c9daa0a0ae616bae9e3b77c01ba178ab698067d1262151ad4",
    "npu-dump binary cann_from=host": "8346861a233ec6369c0e0274562184bea73f1ad8312d97e8fbe0b091db9c3edc",
    "npu-dump source": "a6ab2f3d2715456ec304720294101eac79e0f6f9df6fac6e5074f6a96eff60a6",
    "npu-dump source cann_from=host": "15a424306c48a88132beffc955fb2f28012e01ac18e39101ed36f4dfea0190f5",
    "tf-1.6-gpu binary": "93230f23ea0e788646661464f99204a56742e72f06468e2c5095da43038e4483",
    "tf-1.6 binary": "ca29ad1a7788414e57f77ccda6e313cb5d81e505fb91f4da9302ed006789d51c",
    "tvm-v0.1 source": "172d455314ab4a6f1a7225c2b82e47551aea4aab1955c429b38cc4562b414f33",
    "tvm-v0.2 source": "98fb8f249ef9bfd0e76f0e98be160f369404f061018b7e82705387ed219d5780",
    "tvm-v0.3 source": "c8027c95ee4ff5d1519acdc6c73a98ca1cb43a1be80d82bfe6352b1dc164b56c",
    "tvm-v0.4 source": "d6af0dbd99e8ecbef25cf4018926f35b7d3f5b9ca558ce0e04da2e8923c03ce8",
    "tvm-v0.5 source": "f17021215475f45f6893146c0b64c1d7bad26fbeab10cc3fb8db87b6b08564f7",
    "tvm-v0.6 source": "927f1675e832ff4515f27792ba5f621d3db792208e813f3763c36ec3dddea1bc",
    "tvm-v0.7 source": "b5e8e8333d939880644f379720707896089c917f37a4c9fb4f120cc82c441206",
    "tvm-v0.8 source": "6a87732c693a5e88a7f9aec22acd0a60ac323659dcc82144384d388f914922ce",
    "tvm-v0.9 source": "2c52ce553da1790134d1f6db6ba2a31b634b41fe8d62b367a3476ec98421ad4a",
    "tvm-v0.9 source cuda=on": "742394fc055c77427571b329dcbeec97150e52cca8c09a6639803562ba485398",
    "tvm binary": "286f4ed0ae293d65af8c6fe721e5df1e70d076a297e553912e07f8d2f4d4927c",
    "npu binary": "6defcafdf49f0d6c1e7b3b73cb1865eb1a22ef1d158a3491b080fd304dfab21b",
}

# By file, route and --set. The route `source` leaves two sources unresolved, so its tag leaves out the source pins.
WITH_LOCK = {
    "everything binary": "1b18db0b0daf1f839b498f2c4512100fe2fb0113216f7723a52276ad12ede8ba",
    "everything binary level=3": "30070bdc55aff71d610de66f33de482c6c0ea0cddc18406f00cc68af935412af",
    "everything binary env.EXTRA=it's": "2cc621ca28b21c5d1df2345f3c55aa1c9f70a25a77465e83051b632218c6dbfc",
    "everything binary notes=profiles/files/hello.sh": (
        "6d9710f325b7dfd0488dc791bb665cff8cf83e9af6c098a12ffa4fc5fe8b8066"
    ),
    "everything source": "d0b7d27b218390796537f1143afee4e234994b6c0bc2832438990b2b7964d8a5",
    "text binary": "922ece5764c35d2923448ed65bf8c276ef28c4470c14035eefa98591bd587aa3",
}

WITHOUT_LOCK = {
    "everything binary": "c124765859c037d0246f38994badfe52accc8be2a26bec71582daba53daf8a0f",
    "everything source": "1e3a58d5f92272d628155992c773ac573675f6a1c572b6d6468bdcac518caefd",
    "everything source installer=profiles/files/installer.run": (
        "1e3a58d5f92272d628155992c773ac573675f6a1c572b6d6468bdcac518caefd"
    ),
    "everything binary python=3.8 as_of=2023-05-01": "450a17c9a7c40a7d9f204176a25f41abc581e8524b2c2490ad41779d494cc5c3",
    "text binary": "758f315bf5f3c9200a4fac348e276c7085f347fd214a4e1e43fc1e3eba801999",
}

BY_FILE_NAME = {
    "My Env_v2.0": "my-env_v2.0:a10907f02bd348b0807a44ea4ee2372e7764afc41337d0d2e36f569a44697bbe",
    "größe": "gr-e-d353a267:b88ac72f31e6ea119deb055516d8f6de541d6a5359d3e90d9334073a695a6ae6",
}


@pytest.mark.parametrize("build", BUILT_IN)
def test_built_in_profile(looked_for, build):
    name, *choices = build.split()
    assert looked_for(name, *choices) == {f"{name}:{BUILT_IN[build]}.report"}


@pytest.mark.parametrize("build", WITH_LOCK)
def test_profile_with_its_lock(looked_for, profiles, build):
    name, *choices = build.split()
    assert looked_for(profiles / f"{name}.yaml", *choices) == {f"{name}:{WITH_LOCK[build]}.report"}


@pytest.mark.parametrize("build", WITHOUT_LOCK)
def test_profile_with_no_lock(looked_for, profiles, build):
    name, *choices = build.split()
    (profiles / f"{name}.lock").unlink()
    assert looked_for(profiles / f"{name}.yaml", *choices) == {f"{name}:{WITHOUT_LOCK[build]}.report"}


@pytest.mark.parametrize("name", BY_FILE_NAME)
def test_file_name_that_docker_would_refuse(looked_for, profiles, name):
    (profiles / "text.lock").rename(profiles / f"{name}.lock")
    path = (profiles / "text.yaml").rename(profiles / f"{name}.yaml")
    assert looked_for(path) == {f"{BY_FILE_NAME[name]}.report"}


def test_bytecode_comments_and_other_modes_do_not_count(looked_for, profiles):
    (profiles / "files/tree/__pycache__").mkdir()
    (profiles / "files/tree/__pycache__/hello.cpython-311.pyc").write_bytes(b"bytecode")
    (profiles / "files/notes.txt").chmod(0o600)
    (profiles / "files/hello.sh").chmod(0o700)
    path = profiles / "everything.yaml"
    path.write_bytes(b"# A comment\n" + path.read_bytes())
    assert looked_for(path) == {f"everything:{WITH_LOCK['everything binary']}.report"}
