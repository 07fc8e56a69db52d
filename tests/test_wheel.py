"""What pip installs. OPSCOPE_TEST_MATRIX=1 adds the portable wheel, on bare and on old systems."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import (BUILD, OPSCOPE, PROGRAMS, ROOT, python_with, remedy_file, report, run,
                     wait_until)

SAMPLE = ROOT / "traces/samples/format-1.opscope"
TOOLS = ROOT / "build/wheel-tools"
MATRIX = os.environ.get("OPSCOPE_TEST_MATRIX") == "1"
in_matrix = pytest.mark.skipif(not MATRIX, reason="OPSCOPE_TEST_MATRIX is not 1")
SYSTEM_LIBRARIES = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0",
                    "ld-linux-x86-64.so.2"}
KEEP_BUILD = "-Cbuild-dir=build/pip"
MARKS = "import opscope\nfor _ in range(3):\n    with opscope.step(), opscope.op('work'): pass\n"


def make_environment(folder, *packages, python=sys.executable):
    folder = Path(folder).resolve()
    run(python, "-m", "venv", folder)
    if packages:
        run(folder / "bin/pip", "install", *packages)
    return folder


def package_in(environment):
    [package] = environment.glob("lib/python3*/site-packages/opscope")
    return package


@pytest.fixture(scope="module")
def pip(tmp_path_factory):
    folder = make_environment(tmp_path_factory.mktemp("pip"), "pip>=23.1", "auditwheel")
    return folder / "bin/pip"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The work tree as a repository, with what is not yet committed."""
    folder = tmp_path_factory.mktemp("source") / "opscope"
    files = run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    for file in files:
        if (ROOT / file).is_file():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / file, folder / file)
    run("sh", "-c", "git init && git add . && git -c user.name=t -c user.email=t@localhost "
        "commit -m t", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def local_wheel(pip, clone):
    """pip's own clone stays, with its build folder, so that nothing is compiled twice."""
    run(pip, "wheel", "--no-clean", KEEP_BUILD, "-w", clone.parent, f"git+{clone.as_uri()}",
        env={"TMPDIR": str(clone.parent)})
    [wheel] = clone.parent.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def portable_wheel(tmp_path_factory):
    return Path(run(ROOT / "scripts/build-wheel", tmp_path_factory.mktemp("dist")).stdout
                .splitlines()[-1])


@pytest.fixture(scope="module", params=["local_wheel"] + ["portable_wheel"] * MATRIX)
def wheel(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("with wheel"), "--no-index", wheel)


@pytest.fixture
def command(installed):
    return installed / "bin/opscope"


def test_one_small_wheel_serves_every_python(wheel, installed):
    version = run(OPSCOPE, "--version").stdout.split()[1]
    assert wheel.name.startswith(f"opscope-{version}-py3-none-")
    assert wheel.stat().st_size < 30e6
    names = zipfile.ZipFile(wheel).namelist()
    assert {"opscope/py.typed", "opscope/include/opscope/opscope.h",
            "opscope/share/licenses/libsimdjson.txt", "opscope/share/licenses/libzydis.txt",
            } <= set(names)
    assert [name for name in names if name.startswith("opscope/bin/") and name[-1] != "/"] == [
        "opscope/bin/opscope"]
    # Installing it with no index showed that it requires nothing.
    metadata = zipfile.ZipFile(wheel).read(f"opscope-{version}.dist-info/METADATA").decode()
    assert re.search(r"Requires-Dist: pandas.*extra == .pandas.", metadata)


def test_it_needs_only_glibc_and_the_cxx_runtime(wheel, installed, pip):
    package = package_in(installed)
    bundled = {file.name: file for file in (package / "lib/opscope").iterdir()}
    for file in [package / "bin/opscope", *bundled.values()]:
        found = dict(re.findall(r"(\S+) => (.*?)(?: \(0x.*)?$", run("ldd", file).stdout, re.M))
        outside = {name for name, path in found.items() if Path(path).resolve().parent !=
                   package / "lib/opscope"}
        is_guest = file.name.startswith("libopscope_")
        runtime = set() if is_guest else {"libstdc++.so.6", "libgcc_s.so.1"}
        assert "libc.so.6" in outside and outside <= SYSTEM_LIBRARIES | runtime, file
        for paths in re.findall(r"path: \[(.*)\]", run("readelf", "-d", file).stdout):
            assert all(path.startswith("$ORIGIN") for path in paths.split(":")), (file, paths)
    audit = " ".join(run(pip.with_name("auditwheel"), "show", wheel).stdout.split())
    assert 'consistent with the following platform tag: "manylinux_' in audit


def test_pip_installs_a_clone(local_wheel, pip):
    environment = make_environment("v")
    [source] = local_wheel.parent.glob("pip-req-build-*")
    run(pip, "--python", environment / "bin/python", "install", KEEP_BUILD, ".", cwd=source)
    run(environment / "bin/opscope", "record", "-o", "t.opscope", PROGRAMS / "small_net_onednn")
    assert report()["totals"]["exec_calls"] > 0


def test_a_missing_package_is_named_before_anything_is_compiled(pip, clone):
    hidden = "-Ccmake.define.CMAKE_IGNORE_PATH=/usr/include;/include;" + ";".join(
        f"{top}/include/x86_64-linux-gnu" for top in ("/usr", ""))
    done = run(pip, "wheel", hidden, clone, status=1)
    [packages] = re.findall(r"sudo apt-get install (.*)", done.stderr + done.stdout)
    script = (ROOT / "scripts/install-packages").read_text()
    assert {"g++", *packages.split()} == set(re.search(r'wheel="([^"]*)"', script)[1].split())
    assert "Building CXX" not in done.stderr + done.stdout


@pytest.mark.parametrize("without, package", [
    ("-DCMAKE_DISABLE_FIND_PACKAGE_simdjson=ON", "libsimdjson-dev"),
    ("-DCMAKE_CXX_COMPILER=NOTFOUND", "g++")])
def test_a_plain_build_names_a_missing_package_too(without, package):
    done = run("cmake", "-G", "Ninja", "-S", ROOT, "-B", "b", without, status=1)
    assert f"sudo apt-get install {package}\n" in done.stderr


def test_pytorch_of_another_environment_is_patched_and_takes_remedies(command):
    remedy_file({"id": "fold-batch-norm", "allowed": True})
    program = [python_with("torch", "pytorch"), "-c", """import opscope, torch
model = torch.nn.Sequential(torch.nn.Conv2d(16, 16, 3), torch.nn.BatchNorm2d(16)).eval()
for _ in range(6):
    with opscope.step(), torch.no_grad():
        model(torch.ones(2, 16, 64, 64))"""]
    for remedies in ([], [command, "apply", "r.json", "--"]):
        run(command, "record", "-o", "t.opscope", "--", *remedies, *program)
        found = json.loads(run(command, "report", "t.opscope", "--steps", "steady", "--format",
                               "json").stdout)
        assert found["environment"]["capture"] == "patched" and found["totals"]["exec_calls"] > 0
        assert ("aten::batch_norm" in [row["event"] for row in found["rows"]]) != bool(remedies)


def test_the_programs_own_package_stays_its_own(installed, command):
    """The build tree records the wheel's environment, and the wheel records it too."""
    script = MARKS + """import os, sys, opscope.command, opscope.installation
with opscope.profile("block.opscope"), opscope.op("block"): pass
print(opscope.installation.own_prefix(), opscope.command.find_program(),
      os.path.realpath(sys.modules["opscope_startup"].__file__), sep="\\n")"""
    package = package_in(installed)
    for recorder, prefix in ((OPSCOPE, BUILD.resolve()), (command, package)):
        done = run(recorder, "record", "-o", "t.opscope", installed / "bin/python", "-c", script)
        own, program, hook = done.stdout.splitlines()
        assert (Path(own), Path(program)) == (package, prefix / "bin/opscope")
        assert Path(hook).is_relative_to(prefix)
        assert [row["event"] for row in report(trace="block.opscope")["rows"]] == ["block"]
        assert {row["event"]: row["calls"] for row in report()["rows"]} == {"work": 3, "block": 1}


@pytest.mark.parametrize("as_module", [False, True])
@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}])
def test_the_entry_point_leaves_no_trace_in_the_process(installed, command, as_module, locale):
    Path("r.json").write_text('{"opscope_remedies": 1, "remedies": []}')

    def state(*start):
        with subprocess.Popen(
                [*start, "apply", "r.json", "--", "/bin/cat", "/proc/self/status",
                 "/proc/self/environ"], env=locale, stdout=subprocess.PIPE, text=True) as process:
            status, variables = process.stdout.read().rsplit("\n", 1)
        assert f"\nPid:\t{process.pid}\n" in status
        variables = variables.replace(f'"pid":{process.pid},', '"pid":0,')
        # In a path with a space, pip starts its scripts through a shell, which sets PWD.
        return re.findall(r"Sig(?:Ign|Blk).*", status), sorted(
            entry for entry in variables.split("\0") if not entry.startswith("PWD="))

    start = [installed / "bin/python", "-m", "opscope"] if as_module else [command]
    assert state(*start) == state(package_in(installed) / "bin/opscope")
    run(*start, "record", "-o", "t.opscope", "--", "sh", "-c", "exit 7", status=7)
    run(*start, "apply", "r.json", "--", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)


def test_it_suggests_the_command_as_it_was_started(command):
    for path, name in ((command.parent, "opscope"), ("/absent", f"'{command}'")):
        done = run(command, "record", "-o", "t.opscope", PROGRAMS / "small_net_onednn",
                   env={"PATH": str(path)})
        assert f"next: {name} report" in done.stderr


@pytest.mark.parametrize("words", [["run", "mnist"], ["plan", "mnist"], ["train", "mnist"],
                                   ["verify", "mnist"], ["whatif", SAMPLE]])
def test_what_needs_the_runner_says_so(command, words):
    [line] = run(command, *words, env={"PATH": "/absent"}, status=2).stderr.splitlines()
    assert "needs opscope-runner" in line and ".deb" in line


def test_a_runner_on_the_path_is_used(command):
    done = run(command, "run", "mnist", "-o", "t.opscope", env={"PATH": str(BUILD / "bin")})
    assert "MaxPool" in done.stdout


def test_view_offers_the_page(command):
    path = {"PATH": str(command.parent)}
    [line] = run(command, "view", SAMPLE, SAMPLE, env=path, status=2).stderr.splitlines()
    assert "opscope-viewer" in line
    run("/bin/sh", "-c", line[line.index("opscope export"):], env=path)
    assert Path("page.html").read_text().lower().startswith("<!doctype")


def test_the_package_is_a_prefix_for_cmake(installed):
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(opscope 0.1 REQUIRED)
        add_executable(user "{ROOT}/tests/programs/annotated.c")
        target_link_libraries(user opscope::annotations)""")
    run("cmake", "-G", "Ninja", "-B", "b", f"-DCMAKE_PREFIX_PATH={package_in(installed)}")
    run("cmake", "--build", "b")
    assert "5 ops" in run(installed / "bin/opscope", "record", "-o", "t.opscope", "b/user").stderr


def test_frames_need_pandas_and_no_path(installed):
    shutil.copy(SAMPLE, "run.opscope")
    example = [installed / "bin/python", ROOT / "docs/examples/analyse.py"]
    assert "pip install pandas" in run(*example, status=1).stderr
    with_pandas = {"PATH": "/absent", "PYTHONPATH": "/usr/lib/python3/dist-packages"}
    assert "a step takes 2.8 ms" in run(*example, env=with_pandas).stdout


@in_matrix
@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_the_oldest_and_a_new_python(portable_wheel, version):
    run("micromamba", "create", "-qyp", Path("p").resolve(), "--override-channels", "-c",
        "conda-forge", f"python={version}")
    python = make_environment("v", portable_wheel, python="p/bin/python") / "bin/python"
    done = run(python, "-m", "opscope", "record", "-o", "t.opscope", python, "-c", MARKS +
               "with opscope.profile(): pass")
    assert "3 ops" in done.stderr


def inside(tree, *words, shared=(), user="0:0", folder="/"):
    """The command as a container runs it: as process 1, with `tree` as its root."""
    mounts = "".join(f"mkdir -p '{tree}{path}' && mount --rbind '{path}' '{tree}{path}' && "
                     for path in ("/dev", *shared))
    uid, gid = user.split(":")
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
            f"{mounts} mkdir -p '{tree}/proc' && mount -t proc proc '{tree}/proc' && "
            f"exec {shutil.which('unshare')} --root='{tree}' --wd='{folder}' -S {uid} -G {gid} "
            '"$@"', "sh", *words]


@in_matrix
def test_on_glibc_2_17(portable_wheel):
    tree = Path("tree").resolve()
    shutil.copytree(TOOLS / "x86_64-conda-linux-gnu/sysroot", tree, symlinks=True,
                    ignore=shutil.ignore_patterns("include", "locale", "share"))
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        shutil.copy(TOOLS / "lib" / name, tree / "lib64")
    (tree / "tmp").mkdir()
    (tree / "events.json").write_text(json.dumps({"traceEvents": [
        {"ph": "X", "cat": "cpu_op", "name": "aten::add", "pid": 1, "tid": 1, "ts": 0, "dur": 5}]}))

    def there(*words):
        return run(*inside(tree, *words, shared=[TOOLS]), env={"TMPDIR": "/tmp"})

    python = TOOLS / "bin/python"
    assert there(python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
                 ).stdout == "glibc 2.17\n"
    # pip would refuse it here, since its tag promises a newer C++ runtime than such systems have.
    run(TOOLS / "bin/python", "-m", "pip", "install", "--target", tree / "site", portable_wheel)
    opscope = "/site/opscope/bin/opscope"
    there(opscope, "record", "-o", "t.opscope", "--", python, "-c", f"""import ctypes, subprocess
ctypes.CDLL("/site/opscope/lib/opscope/libopscope_patching.so")
subprocess.run([{str(python)!r}, "-c", {MARKS!r}], env={{"PYTHONPATH": "/site"}}, check=True)""")
    assert re.search(r"^work +3 ", there(opscope, "report", "t.opscope").stdout, re.M)
    assert "aten::add" in there(opscope, "report", "events.json").stdout


SERVICE = """import os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
print(os.getpid(), os.getuid(), "opscope_startup" in sys.modules,
      "MALLOC_TRIM_THRESHOLD_" in os.environ, flush=True)
time.sleep(60)
"""


@in_matrix
def test_the_container_recipe_in_a_bare_debian(portable_wheel, local_wheel):
    tree = Path("tree").resolve()
    shutil.copy(portable_wheel, ".")
    Path("requirements.txt").write_text("")
    Path("serve.py").write_text(SERVICE)
    Path("tuned.json").write_text('{"opscope_remedies": 1, "remedies": [{"id": "keep-pages"}]}')
    variables, image, start = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, {}, {}

    def contained(*words):
        return inside(tree, "/usr/bin/env", "-i", *map("=".join, variables.items()), *words,
                      **image)

    recipe = (ROOT / "docs/examples/Containerfile").read_text().replace("\\\n", "")
    for step, rest in re.findall(r"^([A-Z]+) (.*)", recipe, re.M):
        if step == "FROM":
            run("debootstrap", "--variant=minbase", re.match(r"debian:(\w+)", rest)[1], tree)
            shutil.copy("/etc/hosts", tree / "etc")
        elif step == "RUN":
            run(*contained("sh", "-c", rest))
        elif step == "COPY":
            sources, target = rest.rsplit(" ", 1)
            run("sh", "-c", f"cp {sources} '{tree}{target}'")
        elif step == "ENV":
            variables.update([rest.split("=")])
        elif step == "WORKDIR":
            Path(f"{tree}{rest}").mkdir()
            image["folder"] = rest
        elif step == "USER":
            image["user"] = ":".join(run(*contained("getent", "passwd", rest)).stdout
                                     .split(":")[2:4])
        else:
            start[step] = json.loads(rest)
    assert not list(tree.glob("usr/lib/*/libsimdjson*"))

    with subprocess.Popen(contained(*start["ENTRYPOINT"], *start["CMD"]), text=True,
                          stdout=subprocess.PIPE) as engine:
        assert engine.stdout.readline() == "1 65534 True True\n"
        os.kill(int(run("pgrep", "-P", engine.pid).stdout), signal.SIGTERM)
        wait_until(lambda: engine.poll() is not None)
    assert engine.returncode == 42

    # Recording in that image, and then with the wheel that `pip install .` makes.
    session = 'opscope record -o /tmp/t.opscope -- "$@" && opscope report /tmp/t.opscope'
    recording = ["sh", "-c", session, "sh", *start["ENTRYPOINT"], "python", "-c", MARKS]
    assert re.search(r"^work +3 ", run(*contained(*recording)).stdout, re.M)
    del image["user"]
    shutil.copy(local_wheel, tree / "tmp")
    run(*contained("pip", "install", "--force-reinstall", f"/tmp/{local_wheel.name}"))
    assert re.search(r"^work +3 ", run(*contained(*recording)).stdout, re.M)
