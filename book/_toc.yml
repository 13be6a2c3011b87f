format: jb-book
root: index
parts:
  - caption: Foundations
    chapters:
      - file: notebooks/00_quick_start
      - file: notation
      - file: notebooks/01_short_texts
  - caption: Clustering with COTC
    chapters:
      - file: notebooks/02_derivation
      - file: notebooks/03_optimal_transport
      - file: notebooks/04_gmvae_bound
      - file: notebooks/05_cotc
      - file: notebooks/06_cotc_benchmarks
  - caption: Topics with LCSNTM
    chapters:
      - file: notebooks/07_imagination
      - file: notebooks/08_lcsntm
      - file: notebooks/09_topic_benchmarks
      - file: notebooks/10_imagined_clustering
  - caption: In practice
    chapters:
      - file: notebooks/11_your_own_texts
      - file: notebooks/12_guiding_the_clusters
      - file: notebooks/13_shares_and_intervals
  - caption: Manual
    chapters:
      - file: running
      - file: command
      - file: report
      - file: review
      - file: your_files
      - file: cleaning
      - file: scale
      - file: experiments
      - file: formats
      - file: api
      - file: contributing
  - caption: Appendices
    chapters:
      - file: notebooks/14_further_results
      - file: notebooks/15_cotc_settings
      - file: notebooks/16_further_topic_results
      - file: notebooks/17_cotc_details
      - file: clustering_baselines
      - file: topic_baselines
      - file: corrections
  - caption: Reference
    chapters:
      - file: glossary
      - file: bibliography
