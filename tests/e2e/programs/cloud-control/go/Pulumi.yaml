name: cloud-control
runtime: go
