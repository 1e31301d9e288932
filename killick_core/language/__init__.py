"""Reading what people wrote, without a model: words, sentences, statements and claims."""
