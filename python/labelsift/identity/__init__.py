"""Who is who: what the core needs to know of genotypes, and of genes that mark individuals."""
