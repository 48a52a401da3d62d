name: single-resources
description: The Config rollout with three resources for each account and region.
runtime: python
