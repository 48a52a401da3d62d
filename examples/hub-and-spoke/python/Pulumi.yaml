name: hub-and-spoke
description: Peers VPCs across three accounts and two regions, with one provider.
runtime: python
config:
  hubAccount:
    type: string
    description: The account of the hub, in us-east-1.
  shopAccount:
    type: string
    description: The account of the spoke in us-east-1.
  dataAccount:
    type: string
    description: The account of the spoke in eu-west-1.
