"""Numbers in, and tables, sentences, figures and pages out."""
