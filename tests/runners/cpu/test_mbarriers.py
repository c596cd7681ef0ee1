"""mbarriers: what they order, and misuse that a lucky schedule would hide."""

from tests.runners.cpu.kernel import arrive, barriers, clean, kinds, only, wait


def pipeline(*, refill=None, early=False, full=32):
    """Warp 0 fills one slot four times, and warp 1 adds up what it reads."""
    refill = wait(1, "%r2") if refill is None else refill
    return f"""
{barriers(full, 32)} mov.u32 %r1, 0; mov.u32 %r3, 0; @!%low bra USE;
FILL: not.b32 %r2, %r1; and.b32 %r2, %r2, 1; {refill}
st.shared.u32 [%own], %r1;
{arrive(0)} add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bra FILL; ret;
USE: and.b32 %r2, %r1, 1; {wait(0, "%r2")}
{arrive(1) if early else ""}
ld.shared.u32 %r0, [%other]; add.u32 %r3, %r3, %r0;
{"" if early else arrive(1)} add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bra USE;
st.global.u32 [%result], %r3;"""


def test_a_pipeline_is_clean():
    assert set(clean(pipeline(), blocks=3)[160:192]) == {6}


def test_releasing_a_slot_before_reading_it():
    message = only(pipeline(early=True), "race").message
    assert "only up to the arrival on bars[1] at CUDA line 6" in message


def test_refilling_without_waiting():
    assert "race" in kinds(pipeline(refill=""))


def test_a_count_that_is_too_high_deadlocks():
    message = only(pipeline(full=33), "deadlock").message
    assert "warp 1: wait on bars[0], whose phase 0 lacks 1 of its 33 arrivals (CUDA line 5)" in message
    assert "warp 0: wait on bars[1]" in message


def test_a_count_that_is_too_low_is_a_race():
    body = f"{barriers(32)} st.shared.u32 [%own], %t; setp.eq.u32 %p0, %w, 2; @!%p0 {arrive(0)}"
    assert "bars[0]" in only(body, "race", threads=96).message


def test_one_lane_arriving_releases_the_others_only_after_a_warp_sync():
    body = f"""
{barriers(1)} @!%low bra USE;
st.shared.u32 [%own], %t; SYNC @%first {arrive(0)} ret;
USE: {wait(0)} ld.shared.u32 %r0, [%other];"""
    assert kinds(body.replace("SYNC", "bar.warp.sync -1;")) == []
    assert kinds(body.replace("SYNC", "")) == ["race"]


def test_one_lane_waiting_acquires_for_the_others_only_after_a_warp_sync():
    body = f"""
{barriers(32)} @%low bra USE; st.shared.u32 [%own], %t; {arrive(0)} ret;
USE: @!%first bra GO; {wait(0)} GO: SYNC ld.shared.u32 %r0, [%other];"""
    assert kinds(body.replace("SYNC", "bar.warp.sync -1;")) == []
    assert kinds(body.replace("SYNC", "")) == ["race"]


def overtaking(work):
    return f"""
{barriers(32)} @!%low bra USE;
{arrive(0)} {wait(0)} {wait(0)} {arrive(0)} ret;
USE: {wait(0)} {work}"""


def test_a_phase_that_can_run_ahead_of_its_waiter():
    assert "can run a phase ahead" in only(overtaking("st.global.u32 [%result], %t;"), "deadlock").message


def test_a_waiter_with_nothing_to_do_may_be_overtaken():
    assert kinds(overtaking("")) == []


def test_a_waiter_that_skips_a_phase_may_pass_on_the_old_parity():
    body = f"""
{barriers(32, 32)} @!%low bra USE;
{arrive(0)} {wait(0)} st.shared.u32 [%own], %t; {arrive(0)} mbarrier.arrive.relaxed.cta.shared.b64 _, [bars+8]; ret;
USE: {wait(1)} {wait(0, 1)} ld.shared.u32 %r0, [%other];"""
    assert kinds(body) == ["race"]


def test_a_wait_whose_result_is_ignored_orders_nothing():
    body = f"""
{barriers(32)} @!%low bra USE; st.shared.u32 [%own], %t; {arrive(0)} ret;
USE: mbarrier.test_wait.parity.shared.b64 %p0, [bars], 0; selp.u32 %r1, 1, 0, %p0; setp.eq.u32 %p1, %r1, 0; RETRY
ld.shared.u32 %r0, [%other];"""
    assert kinds(body.replace("RETRY", "@%p1 bra USE;")) == []
    assert kinds(body.replace("RETRY", "")) == ["race"]


def test_polling_a_phase_that_never_ends():
    body = f"{barriers(1)} L: mbarrier.test_wait.parity.shared.b64 %p0, [bars], 0; nanosleep.u32 9; @!%p0 bra L;"
    assert "poll bars[0]" in only(body, "deadlock").message


def test_use_must_be_ordered_after_init():
    assert "mbarrier.init" in only(barriers(64).replace("bar.sync 0;", "") + arrive(0), "race").message
    assert "has not set up" in only(arrive(0), "uninitialised").message
    assert (
        "overwritten" in only(f"{barriers(64)} @%first st.shared.u32 [bars], 0; {arrive(0)}", "uninitialised").message
    )


def test_expect_tx_must_precede_the_last_arrival():
    body = f"""
{barriers(32)} @%first mbarrier.expect_tx.relaxed.cta.shared.b64 [bars], 16;
@%first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%s], [%in], 16, [bars];
@WHO {arrive(0)}"""
    assert kinds(body.replace("WHO", "%low")) == []
    assert "before the expect_tx" in only(body.replace("WHO", "!%low"), "race").message
