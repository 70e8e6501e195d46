from aitkenwatch import Estimate
from aitkenwatch.views.names import Abbreviator
from aitkenwatch.views.words import count, duration, interval, number


def test_only_sensible_digits():
    assert [number(x) for x in (3.41234, 0.218312, 12345.6, 1.234e-7, 2.5e12, None)] == [
        "3.412",
        "0.2183",
        "12346",
        "1.2e-7",
        "2.5e12",
        "–",
    ]
    assert [count(x) for x in (38, 5100, 12_400, 999_999, 2.5)] == ["38", "5100", "12.4k", "1M", "2.5"]
    assert [duration(x) for x in (45, 2880, 11_100, 90_000, 900_000)] == ["45s", "48m", "3h05", "25h", "10d"]
    assert interval(Estimate(0.98123, 0.71234, 1.29876, 1)) == "0.98 (0.71 to 1.3)"


def test_long_names_lose_what_they_share():
    names = [f"experiments/2027-01-02/resnet_lr{rate}_final-run" for rate in ("0.1", "0.03")]
    assert [Abbreviator(names)(name, 12) for name in names] == ["…lr0.1…", "…lr0.03…"]


def test_the_names_of_a_grid_stay_distinct():
    rates, widths = ("0.0003", "0.001", "0.003"), (16, 64)
    names = [f"rate{lr}_width{width}_{kind}" for lr in rates for width in widths for kind in ("constant", "cosine")]
    short = {Abbreviator(names)(name, 15) for name in names}
    assert (len(short), max(map(len, short))) == (len(names), 15)
    assert "r0.0003_w16_con" in short
    assert [Abbreviator(names)(names[0], room) for room in (13, 11)] == ["r0.0003w16con", "r3e-4w16con"]
