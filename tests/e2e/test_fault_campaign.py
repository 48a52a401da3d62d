"""The fault campaign. `make faults` runs 200 seeds; AWSMUX_TEST_SEEDS=7-9 picks others."""

import os

import pytest

from testbed.campaign import Campaign

FIRST, _, LAST = os.environ.get("AWSMUX_TEST_SEEDS", "1-4").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_a_stack_converges_after_faults(aws, stack, seed, record_property):
    campaign = Campaign(aws, stack, seed)

    campaign.run()

    record_property("faults", dict(campaign.tally))
