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
  highlightjs: false  # it would come from another host

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: "#"
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode  # the anchors that GitHub makes

nav:
  - Home: index.md
  - Guides:
      - guides/epidemiologists.md
      - guides/planners.md
      - guides/data-owners.md
  - Reference:
      - reference/scenarios.md
      - reference/settings.md
      - reference/commands.md
      - reference/your-data.md
      - reference/kinds-of-data.md
      - reference/trips.md
      - reference/surveys.md
      - reference/census.md
      - reference/maps.md
      - reference/models.md
      - reference/sts-epr-plus.md
      - reference/whole-days.md
      - reference/measures.md
      - reference/days-report.md
      - reference/verification.md
      - reference/reproduction.md
      - reference/what-if.md
      - reference/contacts.md
      - reference/exports.md
      - reference/privacy.md
      - reference/app.md
      - reference/batch.md
      - reference/performance.md
      - reference/extending.md
      - reference/scikit-mobility.md
  - architecture.md
