"""The installation and the packages, away from the build tree."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, opscope, run

COMMANDS = ("record snapshot run report layouts cache advise diff ab plan whatif train verify "
            "export view tune apply").split()


def use(prefix):
    """Where the system allows it, the build tree is hidden meanwhile."""
    hidden = f"mount -t tmpfs none '{BUILD}' && "
    hiding = run("unshare", "-rm", "sh", "-c", hidden + "true", status=None).returncode == 0
    viewer = "opscope view t.opscope --screenshot page.png" if (
        BUILD / "bin/opscope-gui").exists() else "true"
    done = run(*["unshare", "-rm"] * hiding, "sh", "-c", hidden * hiding + f"""
        export PATH='{prefix}/bin':$PATH && opscope run mnist -o t.opscope && {viewer} &&
        opscope record -o r.opscope -- opscope run mnist -o /dev/null >/dev/null &&
        opscope report r.opscope &&
        opscope export t.opscope --to html -o page.html &&
        PATH= PYTHONPATH='{prefix}/lib/python3/dist-packages' /usr/bin/python3 -B -c \\
            'import opscope; print(opscope.load("r.opscope"))' """)
    assert done.stdout.count("MaxPool") == 3


def test_an_installation_works_and_has_a_cmake_package():
    prefix = Path("my prefix").resolve()
    run("cmake", "--install", BUILD, "--prefix", prefix)
    use(prefix)
    shutil.copy(ROOT / "tests/programs/annotated.c", ".")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(opscope 0.1 REQUIRED)
        add_executable(user annotated.c)
        target_link_libraries(user opscope::annotations)""")
    run("cmake", "-G", "Ninja", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "b")
    assert "5 ops" in run(prefix / "bin/opscope", "record", "-o", "u.opscope", "b/user").stderr
    page = (prefix / "share/man/man1/opscope.1").read_text()
    assert sorted(re.findall(r"^\.SS \\&(\w+)", page, re.M)) == sorted(COMMANDS)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_the_packages_work():
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path("packages").resolve())
    [deb], [tarball] = Path("packages").glob("opscope_*.deb"), Path("packages").glob("*.tar.gz")
    needs = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert "libdnnl" in needs and "qt" not in needs
    run("dpkg-deb", "--extract", deb, "deb")
    assert {file.name for file in Path("deb/usr/bin").iterdir()} == {"opscope", "opscope-runner"}
    if (BUILD / "bin/opscope-gui").exists():
        [viewer] = Path("packages").glob("opscope-viewer_*.deb")
        needs = run("dpkg-deb", "--field", viewer, "Depends").stdout
        assert "libqt6widgets" in needs and "opscope (= " in needs
        run("dpkg-deb", "--extract", viewer, "deb")
    use(Path("deb/usr").resolve())
    run("tar", "xf", tarball)
    use(Path(tarball.name.removesuffix(".tar.gz")).resolve())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_use_only_its_options(command):
    options, examples = opscope(command, "--help").stdout.split("Examples:")
    own = [line.split("&&")[0].split(" -- ")[0] for line in examples.splitlines()
           if line.strip().startswith(f"opscope {command} ")]
    assert own
    for option in re.findall(r" (--[a-z-]+)", re.sub(r"'[^']*'", "", " ".join(own))):
        assert option in options


@pytest.mark.parametrize("line, offered", [
    ("wh", "whatif"), ("diff --fail", "--fail-if-slower"),
    ("report x --by la", "layer layout layout_name"),
    ("record -- ls --la", "")])
def test_completion(line, offered):
    script = opscope("--bash-completion").stdout + f"""COMP_WORDS=(opscope {line})
        COMP_CWORD={len(line.split())}; _opscope; echo ${{COMPREPLY[@]}}"""
    assert run("bash", "-c", script).stdout.strip() == offered
