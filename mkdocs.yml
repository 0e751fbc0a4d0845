site_name: stsepr-mesa
strict: true
use_directory_urls: false  # so that the built site also opens from a folder
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/generate.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  navigation_depth: 2
  highlightjs: false  # it would come from another host

extra_css: [code.css, manual.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            members_order: source
            merge_init_into_class: true
            show_bases: false
            docstring_section_style: list
            docstring_options: {warnings: false}  # signatures have the types, and not every argument needs words
            filters: ["!^_"]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: "#"
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode  # the anchors that GitHub makes

nav:
  - Home: index.md
  - start.md
  - Guides:
      - guides/researchers.md
      - guides/teachers.md
      - guides/epidemiologists.md
      - guides/planners.md
      - guides/data-owners.md
  - Running:
      - reference/scenarios.md
      - reference/app.md
      - reference/what-if.md
      - reference/batch.md
      - reference/extending.md
      - reference/performance.md
  - Input:
      - reference/your-data.md
      - reference/kinds-of-data.md
      - reference/surveys.md
      - reference/census.md
      - reference/maps.md
  - Models:
      - reference/sts-epr-plus.md
      - reference/whole-days.md
      - reference/models.md
      - reference/scikit-mobility.md
  - Realism:
      - reference/measures.md
      - reference/verification.md
      - reference/reproduction.md
  - Output:
      - reference/exports.md
      - reference/contacts.md
      - reference/privacy.md
  - Look-up:
      - reference/settings.md
      - reference/commands.md
      - reference/python.md
      - reference/definitions.md
  - Developing:
      - architecture.md
      - adding.md
