"""The recorder against real oneDNN programs."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (BUILD, OPSCOPE, PROGRAMS, counts, counts_in_log, events, install_copy,
                     opscope, record, report, rows, run, scenario)


def without_times(log):
    return re.sub(r",[0-9.e+-]+$", "", log, flags=re.M)


def start_waiting(command, **options):
    process = subprocess.Popen([OPSCOPE, "record", "-o", "t.opscope", "--", *map(str, command)],
                               stdout=subprocess.PIPE, text=True, start_new_session=True,
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                               **options)
    assert process.stdout.readline() == "ready\n"
    return process


def test_counts_equal_onednns_own_log(onednn):
    program = [PROGRAMS / f"small_net_{onednn}", 7]
    expected = counts_in_log(run(*program, env={"ONEDNN_VERBOSE": "2"}).stdout)
    done = record(*program)
    assert (done.stdout, done.stderr) == ("ran 7 steps\n", "")
    assert counts() == expected
    assert min(expected.values()) > 0
    assert report()["totals"]["steps"] == 7
    assert {name: row["calls"] for name, row in rows("--by", "layer").items()} == {
        "conv1": 7, "conv2": 7}
    conv = rows()["Conv"]
    assert conv["total_ms"] > conv["onednn_ms"] > conv["reorder_ms"] > 0


@pytest.mark.parametrize("setting", ["1", "2", "profile_exec", "dispatch", "2,filter=conv", "0",
                                     "profile_exec,filter=prim"])
def test_a_user_who_asks_for_the_log_gets_exactly_it(onednn, setting):
    program = [PROGRAMS / f"small_net_{onednn}", 2]
    plain = run(*program, env={"ONEDNN_VERBOSE": setting}).stdout
    recorded = record(*program, env={"ONEDNN_VERBOSE": setting}).stdout
    # The recorder applies a filter itself, so oneDNN does not announce it.
    assert without_times(recorded) == without_times(re.sub(".*filter format is.*\n", "", plain))
    assert counts() == counts_in_log(run(*program, env={"ONEDNN_VERBOSE": "2"}).stdout)


def test_a_program_that_sets_its_own_verbosity(onednn):
    plain = run(*scenario(onednn, "set-verbose", 5)).stdout
    assert without_times(record(*scenario(onednn, "set-verbose", 5)).stdout) == without_times(plain)
    assert counts()["exec_calls"] == 12


def test_the_programs_own_lookalike_output_is_its_own(onednn):
    output = record(*scenario(onednn, "lookalike", 3)).stdout
    assert output == "onednn_verbose,exec,cpu,sum,mine,undef,,,,3,1\nunset\n"
    assert list(rows()) == ["reorder"]


def test_threads(onednn):
    record(*scenario(onednn, "threads", 500))
    assert counts() == {"exec_calls": 4000, "reorder_calls": 4000, "cache_hits": 1996,
                        "cache_misses": 4}
    by_thread = rows("--by", "thread,shape").values()
    assert sorted(row["shape"] for row in by_thread) == sorted(
        f"reorder 1x{channels}x2x2" for channels in range(8, 12))
    assert {row["calls"] for row in by_thread} == {1000}


def test_fork_keeps_inherited_primitives_and_buffered_output(onednn):
    command = scenario(onednn, "fork", 9)
    single = {"OMP_NUM_THREADS": "1"}
    assert record(*command, env=single).stdout == run(*command, env=single).stdout
    calls = sorted((row["shape"], row["calls"]) for row in rows("--by", "process,shape").values())
    assert calls == [("reorder 1x16x2x2", 2), ("reorder 1x16x2x2", 9), ("reorder 1x24x2x2", 1)]
    assert report()["warnings"] == []


def test_wrapper_scripts_and_parallel_jobs(onednn):
    job = " ".join(map(str, scenario(onednn, "plain", 4)))
    record("sh", "-c", f"{job} & {job} & wait; exec {job}")
    assert [row["calls"] for row in rows("--by", "process").values()] == [4, 4, 4]
    assert report()["warnings"] == []


def test_two_versions_in_one_process():
    if not (PROGRAMS / "scenarios_onednn_other.so").exists():
        pytest.skip("configured without OPSCOPE_OTHER_ONEDNN")
    record("/usr/bin/python3", "-c", f"""import ctypes
for name, count in (("onednn_other", 3), ("onednn", 4), ("onednn_other", 5)):
    ctypes.CDLL(f"{PROGRAMS}/scenarios_{{name}}.so").run_scenario(b"plain", count)""")
    assert counts()["exec_calls"] == 12
    assert len(report()["environment"]["onednn_version"].split("; ")) == 2


def test_calls_that_bypass_the_hook_are_still_caught(onednn):
    program = PROGRAMS / f"small_net_{onednn}"
    library = re.search(r"=> (\S+libdnnl\S+)", run("ldd", program).stdout)[1]
    done = record("sh", "-c", f"LD_PRELOAD={library}:$LD_PRELOAD exec {program} 3")
    assert done.stdout == "ran 3 steps\n"
    assert counts() == counts_in_log(run(program, 3, env={"ONEDNN_VERBOSE": "2"}).stdout)
    assert not any(event["buffers"] for event in events())
    assert report()["environment"]["capture"] == "log"


def test_buffer_addresses(onednn):
    printed = record(*scenario(onednn, "buffers", 1)).stdout.strip()
    assert [event["buffers"] for event in events() if event["kind"] == "exec"] == [printed]


def test_direct_gemm_calls(onednn):
    assert record(*scenario(onednn, "gemm", 3)).stdout == "6\n"
    assert rows("--by", "shape")["gemm_api 2x3:3x4"]["calls"] == 3


def test_reasons_for_passing_over_implementations(onednn):
    program = [PROGRAMS / f"small_net_{onednn}", 1]
    log = run(*program, env={"ONEDNN_VERBOSE": "dispatch"}).stdout
    record(*program, flags=["--dispatch"])
    reasons = " ".join(e["passed_over"] for e in events() if e["event"] == "convolution")
    refused = re.findall(r"create:dispatch,convolution,cpu,convolution,([^,]*),", log)
    assert bool(reasons.strip()) == bool(refused)
    assert all(f"{impl}: " in reasons for impl in refused)
    record(*program)
    assert not any(event["passed_over"] for event in events())


def test_pause_keeps_what_was_created_meanwhile(onednn):
    record(*scenario(onednn, "pause", 3))
    assert {name: row["calls"] for name, row in rows("--by", "shape").items()} == {
        "reorder 1x12x2x2": 3}
    assert report()["totals"]["create_calls"] == 0


@pytest.mark.parametrize("name, number", [("crash", signal.SIGSEGV), ("sigkill", signal.SIGKILL)])
def test_a_killed_program_leaves_every_finished_event(onednn, name, number):
    done = record(*scenario(onednn, name, 50000), status=-number)
    assert "the run was cut" in done.stderr
    assert counts()["exec_calls"] == 50000
    assert f"signal {int(number)}" in report()["warnings"][0]


def test_a_killed_worker_is_reported():
    record(*scenario("onednn", "killed-child", 5))
    assert counts()["exec_calls"] == 5
    assert "was killed or crashed" in report()["warnings"][0]
    assert "cut" not in report()["environment"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupts(send, number):
    process = start_waiting(scenario("onednn", "wait", 11))
    send(process.pid, number)
    assert process.wait(20) == -number
    assert counts()["exec_calls"] == 11
    assert "cut" in report()["environment"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(send):
    process = start_waiting(scenario("onednn", "count-signals", 1))
    send(process.pid, signal.SIGINT)
    assert process.communicate(timeout=20)[0] == "1\n"
    assert process.returncode == 0
    assert report()["warnings"] == []  # it caught the signal and finished


def test_a_hangup_under_nohup_cuts_nothing():
    job = f"{PROGRAMS}/small_net_onednn 3"
    run("nohup", OPSCOPE, "ab", "--runs", 1, "-o", "kept", f"kill -HUP $PPID; {job}", job)
    assert report(trace="kept/a-001.opscope")["warnings"] == []


def test_the_cpus_are_the_programs_own():
    one = min(os.sched_getaffinity(0))
    record("taskset", "-c", one, PROGRAMS / "small_net_onednn", 2)
    assert report()["environment"]["cpus"] == "1"


def test_a_gemms_unflushed_line_leaves_the_programs_flush_alone():
    assert record(PROGRAMS / "unflushed_gemm").stdout == "answer\n"
    assert counts()["exec_calls"] == 1


def test_the_spool_opens_if_record_itself_is_killed(tmp_path):
    process = start_waiting(scenario("onednn", "wait", 11), env={**os.environ, "TMPDIR": "."})
    process.kill()
    process.communicate(timeout=20)
    assert counts(next(tmp_path.glob("opscope-*")))["exec_calls"] == 11


def test_streams_status_descriptors_and_signal_state_are_unchanged():
    script = "cat; echo err >&2; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; exit 7"
    plain = run("sh", "-c", script, input="in\n", status=7)
    recorded = record("sh", "-c", script, input="in\n", status=7)
    assert recorded.stdout == plain.stdout
    assert recorded.stderr.startswith("err\n")


def test_a_file_size_limit_stops_the_recording_and_not_the_program():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    done = record(*scenario("onednn", "plain", 100000), preexec_fn=limit)
    assert "recording stopped early" in done.stderr
    assert 1000 < counts()["exec_calls"] < 100000


def test_a_full_disk_stops_the_recording_and_not_the_program():
    mount = "mkdir -p small && mount -t tmpfs -o size=400k none small"
    if run("unshare", "-rm", "sh", "-c", mount, status=None).returncode != 0:
        pytest.skip("cannot mount a small file system")
    job = " ".join(map(str, scenario("onednn", "plain", 100000)))
    done = run("unshare", "-rm", "sh", "-c", f"""{mount} &&
        TMPDIR=small {OPSCOPE} record -o small/t.opscope -- {job} && cp small/t.opscope .""")
    assert "No space left on device" in done.stderr
    assert 1000 < counts()["exec_calls"] < 100000


def test_the_programs_memory_stays_flat():
    growth_kb = int(record(*scenario("onednn", "memory", 1000000)).stdout)
    assert growth_kb < 2000
    assert Path("t.opscope").stat().st_size < 12 * 1000000


def test_an_existing_preload_keeps_working():
    done = record(PROGRAMS / "small_net_onednn", 1, env={
        "LD_PRELOAD": str(PROGRAMS / "other_hook.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert f"hooked {counts()['exec_calls']}\n" in done.stdout


def test_a_static_program_is_explained():
    assert "never loaded" in record(PROGRAMS / "annotated_static").stderr


@pytest.mark.parametrize("program", ["annotated", "annotated_asan"])
def test_the_c_header(program):
    assert run(PROGRAMS / program).stdout == "0\n"
    assert record(PROGRAMS / program).stdout == "1\n"
    assert {name: row["calls"] for name, row in rows("--by", "op,layer").items()} == {
        "outer / block.1": 5}
    assert [(row["event"], row["depth"]) for row in report("--tree")["rows"]] == [
        ("request", 0), ("outer", 1), ("inner", 2)]
    assert {name: row["calls"] for name, row in rows("--by", "step").items()} == {
        str(step): 1 for step in range(5)}
    assert report()["environment"]["notes"]["model"] == "tiny"


@pytest.mark.parametrize("loop", ["opscope.step(); work()", "work(); opscope.step()",
                                  "\n  with opscope.step(): work()"])
def test_the_python_module(loop):
    Path("job.py").write_text(f"""import opscope
@opscope.range("work")
def work():
    with opscope.op("counted", "layer"): pass
opscope.pause(); work(); opscope.resume()
for _ in range(4): {loop}
""")
    run("/usr/bin/python3", "job.py", env={"PYTHONPATH": str(BUILD / "share/opscope/python")})
    record("/usr/bin/python3", "job.py")
    assert {name: row["calls"] for name, row in rows("--by", "step").items()} == {
        str(step): 1 for step in range(4)}


def test_python_blocks_that_do_not_nest_are_reported():
    done = record("/usr/bin/python3", "-c", """import opscope
a, b = opscope.op("a"), opscope.op("b")
a.__enter__(), b.__enter__(), a.__exit__(), b.__exit__()""")
    assert "did not nest" in done.stderr


def record_mock_torch(name):
    return record("/usr/bin/python3", "-c",
                  f"import ctypes; ctypes.CDLL('{PROGRAMS}/{name}.so').run_op()")


def test_a_future_pytorch_is_used_if_its_layout_is_the_same():
    assert "does not lay out" not in record_mock_torch("future_torch").stderr
    assert rows()["aten::future"]["calls"] == 1


def test_a_pytorch_with_another_layout_is_left_alone():
    assert "PyTorch 9.0 does not lay out" in record_mock_torch("changed_torch").stderr
    assert rows() == {}


def test_a_short_thread_costs_only_its_events():
    spool_kb = int(record(*scenario("onednn", "short-threads", 5000)).stdout)
    assert spool_kb < 1250  # 250 bytes a thread: its event, its start and its end
    assert counts()["exec_calls"] == 5000
    assert max(row["calls"] for row in rows("--by", "thread").values()) <= 2  # a tid can recur


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_thread_pool(mode):
    if not (PROGRAMS / "thread_pool").exists():
        pytest.skip("configured without OPSCOPE_THREADPOOL_ONEDNN")
    # Dirty memory makes oneDNN 3.13 fail any execution that it logs.
    dirty = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=1"}
    done = record(PROGRAMS / "thread_pool", mode, env=dirty)
    totals = report()["totals"]
    assert (done.stdout, totals["exec_calls"], totals["reorder_calls"]) == ("3\n", 5, 5)
    if mode == "sync":
        assert totals["exec_ms"] > 0 and done.stderr == ""
    else:
        assert totals["exec_ms"] is totals["reorder_ms"] is totals["outside_onednn_ms"] is None
        assert "the times of 5 executions are unknown" in done.stderr
        assert "asynchronous" in opscope("advise", "t.opscope", status=2).stderr


def test_ukernel_calls_into_a_shared_library_are_summed():
    done = record("/usr/bin/python3", "-c", f"""import ctypes
ctypes.CDLL("{PROGRAMS}/ukernels.so")
call = ctypes.CDLL(None)
print(call.dnnl_brgemm_execute(*range(6)), call.dnnl_brgemm_execute_postops(*range(8)))""")
    assert done.stdout == "15 28\n"
    totals = report()["totals"]
    assert totals["ukernel_calls"] == 2 and totals["ukernel_ms"] >= 4


def test_a_long_name_is_cut_between_characters():
    record("/usr/bin/python3", "-c", "import opscope\nwith opscope.op('€' * 2000): pass")
    assert list(rows()) == ["€" * (4096 // 3)]
    program = Path("€" * 30)
    program.symlink_to(PROGRAMS / "small_net_onednn")
    opscope("record", "--", f"./{program}", 1)
    [trace] = Path().glob("€" * 21 + "-*.opscope")
    assert "€" * 6 in next(iter(rows("--by", "process", trace=trace)))
    assert "\ufffd" not in str(report("--by", "process", trace=trace))


@pytest.mark.parametrize("command", [["./job"], ["sh", "job"], ["sh", "-c", ". ./job; true"]])
def test_the_trace_does_not_replace_the_program(command):
    Path("job").write_text("touch ran\n")
    Path("job").chmod(0o755 if command == ["./job"] else 0o644)
    assert "would replace it" in record(*command, trace="job", status=2).stderr
    assert Path("job").read_text() == "touch ran\n" and not Path("ran").exists()


@pytest.mark.parametrize("name", [b"-t", b"a b'$(x)*", b"two\nlines", b"\xff\x1b[1m"])
def test_the_next_command_works_when_pasted(name):
    name, job = os.fsdecode(name), f"{PROGRAMS}/small_net_onednn 3"
    printed = opscope("record", f"--output={name}", "--", *job.split()).stderr
    assert "Conv" in run("bash", "-c", printed.split("next: ")[1]).stdout
    printed = opscope("ab", "--runs", 1, f"--output={name}.runs", job, job).stderr
    assert "Conv" in run("bash", "-c", re.search("again: (.*)", printed)[1]).stdout


def test_a_failure_comes_with_a_way_to_tell_whose_it_is():
    done = record(*scenario("onednn", "crash", 1), flags=["--dispatch"], status=-signal.SIGSEGV)
    assert "without --dispatch" in done.stderr
    alone = re.search("run it alone:\n(.*)", record("sh", "-c", "exit 3", status=3).stderr)[1]
    run("sh", "-c", alone, status=3)


def test_the_environment_is_noted_without_secrets():
    record("env", "OMP_NUM_THREADS=1", PROGRAMS / "small_net_onednn", 1,
           env={"ONEDNN_API_TOKEN": "hunter2", "ONEDNN_MAX_CPU_ISA": "SSE41"})
    environment = report()["environment"]
    assert environment["variables"]["OMP_NUM_THREADS"] == environment["threads"] == "1"
    assert environment["variables"]["ONEDNN_MAX_CPU_ISA"] == "SSE41"
    assert environment["command"].startswith("env OMP_NUM_THREADS=1 ")
    assert all(environment[key] for key in ("cpu", "isa", "onednn_version"))
    assert "hunter2" not in str(environment)


def test_a_programs_note_cannot_change_a_fact():
    script = "import opscope; opscope.note('threads', 999); opscope.note('cpus', 0)"
    record("sh", "-c", '/usr/bin/python3 -c "$0" && "$1" 1', script, PROGRAMS / "small_net_onednn",
           env={"OMP_NUM_THREADS": "1"})
    environment = report()["environment"]
    assert environment["threads"] == "1"
    assert environment["cpus"] == str(len(os.sched_getaffinity(0)))
    assert environment["notes"] == {"threads": "999", "cpus": "0"}


def test_an_installation_in_a_path_with_blanks():
    installed = install_copy(Path("my tools").resolve())
    run(installed, "record", "-o", "t.opscope", *scenario("onednn", "plain", 2))
    assert counts()["exec_calls"] == 2


def test_default_name_and_failures_to_start():
    for _ in range(2):
        opscope("record", "--", PROGRAMS / "annotated")
    assert len(list(Path().glob("annotated-*.opscope"))) == 2
    assert "No such file" in record("no-such-program", status=127).stderr
    assert not Path("t.opscope").exists()
    assert "cannot write no/t" in record("touch", "ran", trace="no/t", status=2).stderr
    assert not Path("ran").exists()
    assert opscope("record", "-o", "t.opscope", "echo", "-o", "--help").stdout == "-o --help\n"
