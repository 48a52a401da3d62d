name: sequence
runtime: nodejs
