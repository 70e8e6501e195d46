max_epochs: 30
rate: 0.004
