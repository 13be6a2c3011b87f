# Jupyter Book only renders. book/build.py runs the chapters, and adds the repository's address if there is one.
title: Short Texts
author: ""
copyright: ""
only_build_toc_files: true

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, html_image]

html:
  extra_footer: Text and code are under the MIT licence. The corpora and the models belong to their makers.

latex:
  use_jupyterbook_latex: false

repository:
  url: ""
  branch: main

bibtex_bibfiles: [references.bib]

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list without Thebe, which loads a script from another host, and with the three in book/.
    extensions:
      - api_members
      - equations
      - jupyter_book
      - movable_figures
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
    language: en
    html_extra_path: [_extra]
    templates_path: [_templates]
    html_js_files: [language_data.js]
    math_numfig: false
    html_copy_source: false
    html_show_copyright: false
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
      use_fullscreen_button: false
      footer_content_items: [extra-footer.html]
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_render_markdown_format: myst
    nb_render_image_options:
      alt: A figure drawn by the code above
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_inherit_docstrings: false
    toc_object_entries_show_parents: hide
    napoleon_custom_sections: [[Attributes, params_style]]
    # Without this, labels_ is read as a link and loses its underscore.
    strip_signature_backslash: true
    napoleon_use_rtype: false
    bibtex_default_style: plain
