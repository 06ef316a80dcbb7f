"""Why one group's loss is higher: bias, variance and noise (Chen, Johansson and Sontag 2018), and what would help."""
