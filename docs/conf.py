"""Sphinx builds the manual from these pages and from the docstrings. `scripts/docs` runs it."""

project = "torch_geometric_patchy"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
exclude_patterns = ["_build"]
html_theme, html_title, html_show_copyright = "furo", project, False

default_role = "code"
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
