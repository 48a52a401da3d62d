name: cloud-control
runtime: python
