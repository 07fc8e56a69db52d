"""benchdnn runs each printed command, and logs the descriptor that the command came from."""

import os
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, only_in_matrix, report, result, run, runner_alone

CONV = "mb2ic16oc32_ih9oh9kh3ph1"
ONCE = ("--mode=P", "--fix-times-per-prb=1")
DIRECTIONS = "--dir=FWD_D,FWD_I,BWD_D"
# Each line has benchdnn create several primitives, and reorders for their data.
PROBLEMS = [
    f"--conv --dir=FWD_B,FWD_I,BWD_D,BWD_W,BWD_WB --stag=any,abx,axb {CONV} g2{CONV} ic8oc8iw9kw3",
    f"--conv --dt=u8:s8:u8,s8:s8:f32 --attr-scales=src:common:2+wei:per_oc {CONV}",
    f"--conv --dt=u8:s8:f32 --attr-zero-points=src:common:1 --attr-scratchpad=user {CONV}",
    "--conv --attr-post-ops=sum:0.5+relu:0.1,add:f32:per_oc,mul:f32:per_tensor,prelu:per_oc "
    + CONV,
    "--conv --dir=FWD_I --attr-post-ops=relu+dw:k3s2p1 mb1ic16oc32_ih8oh8kh1",
    f"--deconv --dir=FWD_B,BWD_D,BWD_W {CONV}",
    "--ip --dir=FWD_B,BWD_D,BWD_WB --wtag=any,ab mb4ic32oc16",
    "--matmul --stag=ab,ba --wtag=any,ab,ba --bia-dt=undef,f32 8x16:16x32",
    "--matmul --attr-fpmath=bf16 --attr-acc-mode=relaxed --attr-deterministic=true 2x8x16:1x16x32",
    "--matmul --strides=64x1:128x1: 8x16:16x32",
    "--matmul --dt=f32:s4:f32 --attr-fpmath=strict:true --attr-scales=wei:3:f32:32x1 4x64:64x32",
    "--matmul --encoding=csr+0.9::,:csr+0.9:,coo+0.9:: --dtag=ab 8x16:16x32",
    f"--pool {DIRECTIONS} --alg=max,avg_p,avg_np --tag=abx,axb mb2ic16_ih8oh4kh2sh2",
    "--bnorm --dir=FWD_D,FWD_I,BWD_D,BWD_DW --flags=,CH,GCHR mb2ic16ih4",
    "--lnorm --dir=FWD_D,FWD_I,BWD_DW --flags=CH,GC,CM 2x8x16",
    "--lnorm --dt=f32:s8 8x16",
    "--gnorm --dir=FWD_D,FWD_I,BWD_DW --flags=CH --tag=abx,axb g4mb2ic16ih4",
    f"--lrn {DIRECTIONS} --alg=ACROSS,WITHIN mb2ic16ih8ls3",
    f"--eltwise {DIRECTIONS} --alg=relu,clip --alpha=0.25 --beta=0,6 2x16x4",
    f"--softmax {DIRECTIONS} --alg=SOFTMAX,LOGSOFTMAX --axis=0,1 8x16",
    "--binary --alg=ADD,MAX,SELECT 2x16x4:2x16x4 2x16x4:1x16x1",
    "--binary --attr-scales=src:common:2+src1:common:3 --sdt=u8:f32 2x16:2x16",
    "--sum --sdt=f32:f32:f32 --stag=abx 2x16x4",
    "--concat --axis=0,1 --stag=abx:axb 2x16x4:2x16x4",
    "--reorder --stag=abcd --dtag=acdb,aBcd8b --ddt=f32,s8 2x16x4x4",
    "--reorder --strides=64x1: --dtag=ba 8x16",
    "--rnn --prop=FWD_I,FWD_D,BWD_DW --alg=VANILLA_LSTM,LBR_GRU --direction=left2right,concat,sum "
    "--trivial-strides=true l1t3mb2sic16",
    "--rnn --alg=VANILLA_RNN --activation=TANH --direction=right2left --trivial-strides=true "
    "l2t3mb2sic16",
    "--rnn --alg=VANILLA_LSTM --with-peephole=true --with-projection=true --trivial-strides=true "
    "l1t3mb2sic8slc16dhc16dic8",
    "--reduction --alg=sum,mean 2x16x4:2x1x4",
    "--reduction --alg=norm_lp_sum --p=2 --eps=0.5 2x16x4:2x1x1",
    f"--resampling {DIRECTIONS} --alg=nearest,linear --tag=abx,axb mb2ic16_ih4oh8",
    "--prelu --dir=FWD_D,BWD_DW --stag=abx:abx,axb:any 2x16x4x4:1x16x1x1",
    "--shuffle --dir=FWD_D,BWD_D --group=4 --axis=1 2x16x4"]


@pytest.fixture
def benchdnn():
    only_in_matrix()
    return os.environ["OPSCOPE_TEST_BENCHDNN"]


def executed(*command):
    log = run(*command, env={"ONEDNN_VERBOSE": "1"}).stdout
    return {line.split(",exec,")[1].rsplit(",", 1)[0] for line in log.splitlines()
            if ",primitive,exec," in line}


def without_any(descriptor):
    """benchdnn always leaves a bias, and a pooling's result, as any. The layouts must be equal."""
    return re.sub(r"(bia:\w+:)a" if ",pooling," not in descriptor else r"(dst:\w+:)a", r"\1",
                  descriptor)


def check_commands(benchdnn, descriptors):
    assert descriptors
    for descriptor in sorted(descriptors):
        Path("log").write_text(f"onednn_verbose,v1,primitive,exec,{descriptor},1\n")
        [row] = result("whatif", "log", "--benchdnn")["rows"]
        words = shlex.split(row["command"].replace("--mode=P", " ".join(ONCE)))[1:]
        found = {without_any(ran) for ran in executed(benchdnn, *words)}
        # What a command says that it leaves out may change the descriptor, but it must still run.
        assert found if row["left_out"] == "strides" else without_any(descriptor) in found, words


@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda text: text.split()[0][2:])
def test_every_driver(benchdnn, problem):
    driver, *options = problem.split()
    found = executed(benchdnn, driver, *ONCE, *options)
    assert driver == "--reorder" or any(",reorder," not in descriptor for descriptor in found)
    check_commands(benchdnn, found)


def test_the_runners_primitives(benchdnn):
    runner = BUILD / "bin/opscope-runner-other"
    if not runner.exists():
        pytest.skip("configured without OPSCOPE_OTHER_ONEDNN")
    eager, tuned = (executed(*runner_alone(runner, "model=mnist", f"preset={preset}", "steps=1"))
                    for preset in ("eager", "tuned"))
    check_commands(benchdnn, eager | tuned)


@pytest.mark.parametrize("template", ["def", "csv", "%prb%,%0time%"])
def test_its_own_report_is_read(benchdnn, template):
    text = run(benchdnn, "--conv", "--mode=P", "--max-ms-per-prb=10", f"--perf-template={template}",
               "--dir=FWD_B,BWD_D", CONV).stdout
    Path("perf.txt").write_text(text)
    found = report(trace="perf.txt")
    assert len(found["rows"]) == 2 and found["warnings"] == []
    assert found["totals"]["total_ms"] == pytest.approx(
        float(text.split("avg(ms):")[1].split()[0]), rel=1e-4)
