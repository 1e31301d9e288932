"""HTTP, the dialects, the plan store, and the pipeline that joins the other packages."""
