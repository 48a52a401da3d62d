"""What the tables of Config's taggable types share."""


def with_tags(at, found, arn_key):
    """The one object in `found` with its tags as a map under "Tags", or None."""
    if not found:
        return None
    [item] = found
    tags = at.client("config").list_tags_for_resource(ResourceArn=item[arn_key])["Tags"]
    return item | {"Tags": {tag["Key"]: tag["Value"] for tag in tags}}
