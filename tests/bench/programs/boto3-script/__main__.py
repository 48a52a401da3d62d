"""The rollout as people script it: a boto3 Session for each account, and a pool of threads."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import boto3

step, bucket, threads, *regions = sys.argv[1:]


def up(config: Any, account: str) -> None:
    role = f"arn:aws:iam::{account}:role/config"
    config.put_configuration_recorder(ConfigurationRecorder={"name": "default", "roleARN": role})
    config.put_delivery_channel(DeliveryChannel={"name": "default", "s3BucketName": bucket})
    config.start_configuration_recorder(ConfigurationRecorderName="default")


def refresh(config: Any, account: str) -> None:
    config.describe_configuration_recorders()
    config.describe_delivery_channels()
    config.describe_configuration_recorder_status()


def destroy(config: Any, account: str) -> None:
    config.stop_configuration_recorder(ConfigurationRecorderName="default")
    while True:
        try:
            config.delete_delivery_channel(DeliveryChannelName="default")
            break
        except config.exceptions.LastDeliveryChannelDeleteFailedException:
            time.sleep(0.1)
    config.delete_configuration_recorder(ConfigurationRecorderName="default")


def enter(account: str) -> Any:
    role = f"arn:aws:iam::{account}:role/OrganizationAccountAccessRole"
    keys = sts.assume_role(RoleArn=role, RoleSessionName="script")["Credentials"]
    return boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])


management = boto3.Session(region_name=regions[0])
sts = management.client("sts")
own = sts.get_caller_identity()["Account"]
pages = management.client("organizations").get_paginator("list_accounts").paginate()
work = {"up": up, "refresh": refresh, "destroy": destroy}[step]
with ThreadPoolExecutor(int(threads)) as pool:
    jobs = []
    for account in pages.search("Accounts[].Id"):
        session = management if account == own else enter(account)
        jobs += [pool.submit(work, session.client("config", where), account) for where in regions]
    for job in jobs:
        job.result()
