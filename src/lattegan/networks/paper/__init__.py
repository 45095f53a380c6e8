"""The networks of the paper's family: LatteGAN, its ablations, TIRG, GeNeVA-GAN and SSCR."""
