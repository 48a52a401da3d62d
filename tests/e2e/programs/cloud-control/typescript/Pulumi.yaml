name: cloud-control
runtime: nodejs
