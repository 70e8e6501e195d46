"""The reference trainer: back-propagation and Levenberg-Marquardt, each with or without a least-squares last layer."""
