format: jb-book
root: book/welcome
parts:
  - caption: I. Foundations
    numbered: 1
    chapters:
      - file: book/table/introduction
      - file: book/table/lookup
      - file: book/table/tokenizers
      - file: book/table/one_hot
      - file: book/table/gradients
      - file: book/table/padding
  - caption: II. Meaning
    numbered: 1
    chapters:
      - file: book/meaning/similarity
      - file: book/meaning/word2vec
      - file: book/meaning/glove_fasttext
      - file: book/meaning/pretrained
      - file: book/meaning/bias
  - caption: III. Order
    numbered: 1
    chapters:
      - file: book/order/attention
      - file: book/order/sinusoidal
      - file: book/order/learned_positions
      - file: book/order/relative_positions
      - file: book/order/rotary
      - file: book/order/long_context
  - caption: IV. Inside real models
    numbered: 1
    chapters:
      - file: book/models/weight_tying
      - file: book/models/language_model
      - file: book/models/real_models
      - file: book/models/context
      - file: book/models/history
      - file: book/models/vocabulary
  - caption: V. Texts as vectors
    numbered: 1
    chapters:
      - file: book/texts/sentences
      - file: book/texts/contrastive
      - file: book/texts/retrieval
      - file: book/texts/late_interaction
      - file: book/texts/quantization
      - file: book/texts/indexes
      - file: book/texts/distillation
  - caption: VI. Using text embeddings
    numbered: 1
    chapters:
      - file: book/using/classification
      - file: book/using/clustering
      - file: book/using/choosing
      - file: book/using/fine_tuning
      - file: book/using/vector_databases
      - file: book/using/rag
  - caption: VII. Beyond words
    numbered: 1
    chapters:
      - file: book/beyond/categories
      - file: book/beyond/patches
      - file: book/beyond/shared_spaces
      - file: book/beyond/multimodal
  - caption: VIII. In practice
    numbered: 1
    chapters:
      - file: book/practice/large_tables
      - file: book/practice/debugging
  - caption: Reference
    chapters:
      - file: book/reference/decisions
      - file: book/reference/running
      - file: book/reference/glossary
      - file: book/reference/beliefs
      - file: book/reference/api
        sections:
          - file: book/reference/api/layers
          - file: book/reference/api/positions
          - file: book/reference/api/vectors
          - file: book/reference/api/checkpoints
          - file: book/reference/api/vocabulary
          - file: book/reference/api/texts
          - file: book/reference/api/search
          - file: book/reference/api/training
          - file: book/reference/api/audit
          - file: book/reference/api/figures
      - file: book/reference/formats
      - file: book/reference/benchmarks
      - file: book/reference/credits
      - file: book/reference/bibliography
