site_name: dmc2gym
strict: true
use_directory_urls: false # so that the site can be read from its files
theme:
  name: readthedocs
  highlightjs: false
hooks: [scripts/site_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - getting-started.md
  - install.md
  - migrating.md
  - Envs:
      - tasks.md
      - options.md
      - suite.md
      - exactness.md
      - rendering.md
      - vector.md
      - mixed.md
      - lazy-env.md
      - multi-agent.md
      - video.md
      - snapshots.md
      - custom.md
      - variations.md
  - Research:
      - frameworks.md
      - experiments.md
      - datasets.md
      - sampling.md
      - conversion.md
      - estimation.md
      - importance.md
      - reports.md
      - cli.md
      - docker.md
  - Reference:
      - api.md
      - performance.md
      - architecture.md
      - CHANGELOG.md
