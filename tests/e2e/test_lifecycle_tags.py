"""Default tags, ignored tags and AWS's own."""

from testbed.samples import AGGREGATOR, add_aggregator, aggregator, aggregators, recorder


def tags(aws):
    return aws.config().tags(aggregators(aws)["main"])


def tag_by_hand(aws, added):
    aws.client("config").tag_resource(
        ResourceArn=aggregators(aws)["main"],
        Tags=[{"Key": key, "Value": value} for key, value in added.items()],
    )


def test_a_resources_tags_win_over_the_defaults_and_are_kept_apart(aws, stack):
    stack.configure(defaultTags={"tags": {"team": "platform", "stage": "live"}})

    stack.up(lambda: aggregator(tags={"team": "audit"}))
    refreshed = stack.refresh()

    outputs = refreshed.state["it"].outputs
    assert tags(aws) == outputs["tagsAll"] == {"team": "audit", "stage": "live"}
    assert outputs["tags"] == {"team": "audit"}
    assert refreshed.changes == stack.preview().changes == {}


def test_a_tag_that_repeats_a_default_is_no_lasting_diff(stack):
    stack.configure(defaultTags={"tags": {"team": "audit"}})
    stack.up(lambda: aggregator(tags={"team": "audit"}))

    assert stack.refresh().changes == stack.preview().changes == {}


def test_a_change_of_default_tags_alone_updates_only_what_takes_tags(aws, stack):
    stack.configure(defaultTags={"tags": {"team": "a", "stage": "trial"}})
    stack.up(lambda: (aggregator(), recorder("untagged")))

    stack.configure(defaultTags={"tags": {"team": "b"}})
    assert stack.up().changes == {"it": "update"}
    assert tags(aws) == {"team": "b"}

    stack.configure(defaultTags=None)
    stack.up()
    assert tags(aws) == {}


def test_tags_changed_by_hand_are_drift_and_are_put_right(aws, stack):
    stack.configure(defaultTags={"tags": {"team": "a"}})
    stack.up(aggregator)
    tag_by_hand(aws, {"team": "b", "stray": "x"})

    assert stack.refresh().changes == {"it": "update"}
    stack.up()

    assert tags(aws) == {"team": "a"}


def test_ignored_tags_and_awss_own_are_neither_drift_nor_removed(aws, stack):
    stack.configure(ignoreTags={"keys": ["scanned"], "keyPrefixes": ["cost:"]})
    stack.up(lambda: aggregator(tags={"team": "a"}))
    theirs = {"scanned": "today", "cost:centre": "7", "aws:cloudformation:stack-name": "x"}
    tag_by_hand(aws, theirs)

    refreshed = stack.refresh()
    assert refreshed.changes == {}
    assert refreshed.state["it"].outputs["tagsAll"] == {"team": "a"}

    stack.up(aggregator)
    assert tags(aws) == theirs


def test_an_import_does_not_take_default_tags_for_the_resources_own(aws, stack):
    stack.configure(defaultTags={"tags": {"team": "a"}})
    add_aggregator(aws)
    tag_by_hand(aws, {"team": "a", "own": ""})

    assert stack.import_(AGGREGATOR, "it", "main").state["it"].inputs["tags"] == {"own": ""}
    assert stack.preview(lambda: aggregator(tags={"own": ""})).changes == {}
