import pytest

from srl_common.stamps import StampAge

NOW_S, WEEKS_S = 1.8e9, 1.2e6


@pytest.mark.parametrize('late_s', [0, 0.1, 5, 120])
@pytest.mark.parametrize('offset_s', [0, -5, 37, WEEKS_S])
def test_a_steady_delay_counts_where_the_offset_is_known(late_s, offset_s):
    age = StampAge(offset_s)
    assert age.observe(NOW_S + offset_s - late_s, NOW_S) == pytest.approx(late_s, abs=1e-5)
    assert not age.on_another_clock


@pytest.mark.parametrize('offset_s', [-WEEKS_S, -3600, 37, WEEKS_S])
def test_on_another_clock_only_falling_behind_counts(offset_s):
    age, delays_s = StampAge(), [0.08, 0.05, 0.1, 5.05, 5.05, 0.05]
    ages_s = [age.observe(NOW_S + n + offset_s - d, NOW_S + n) for n, d in enumerate(delays_s)]
    assert ages_s == pytest.approx([0, 0, 0.05, 5, 5, 0], abs=0.01)
    assert age.on_another_clock


@pytest.mark.parametrize('offset_s', [-5, WEEKS_S])
def test_the_diagnostic_gives_the_offset_to_set(offset_s):
    age = StampAge()
    age.observe(NOW_S + offset_s, NOW_S)
    assert age.explain('frames').endswith(f'set clock_offset_s to {offset_s:.2f}')


def test_a_drifting_clock_a_restarted_one_and_no_stamp_are_not_late():
    age = StampAge()
    assert max(age.observe(1 + 0.9999 * n, NOW_S + n) for n in range(0, 86400, 600)) < 1e-3
    assert age.observe(1, NOW_S + 86400) == 0
    assert age.observe(0, NOW_S + 86401) == 0
