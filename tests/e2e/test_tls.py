"""TLS through a proxy, with a host name for each region."""

from testbed.baseline import REGIONS, baseline


def test_each_region_is_reached_at_its_own_host(aws, stack, tmp_path):
    stack.configure(**aws.serve_tls(tmp_path))

    stack.up(baseline())

    assert all(aws.config(region=region).recording for region in REGIONS)
    assert {f"config-{region}.aws.test:443" for region in REGIONS} <= set(aws.tunnels)


def test_a_certificate_from_an_unknown_authority_is_refused(aws, stack, tmp_path):
    settings = aws.serve_tls(tmp_path) | {"customCaBundle": None}
    settings["endpoints"] = [{"config": settings["endpoints"][0]["config"]}]
    stack.configure(**settings, timeouts={"create": "2s"})

    assert "certificate" in stack.up(baseline(regions=REGIONS[:1]), fail=True).errors("baseline")
    assert not aws.calls.where(service="config")
