"""Questions about two libraries' documentation, model-labelled before any tuning.

An answer is `file` or `file#heading`, below `docs/`; `|` separates equally good ones. Ranking is
tuned on Python-Markdown only, and Starlette is held out.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    answerable: dict[str, str]
    unanswerable: tuple[str, ...]


STARLETTE = Library(
    "starlette",
    "0.46.2",
    {
        "How do I send an email after the response has gone out?": "background.md",
        "If one background task raises, do the later ones still run?": "background.md",
        "Can I push a stylesheet to the browser over HTTP/2?": "server-push.md",
        "How do I make a path parameter an integer or a UUID?": "routing.md#Path Parameters",
        "My function endpoint rejects POST. How do I allow it?": "routing.md#Handling HTTP methods",
        "How do I group routes under a common prefix?": "routing.md#Submounting routes",
        "How can I generate the URL of a named route?": "routing.md#Reverse URL lookups",
        "Can I serve different routes for each subdomain?": "routing.md#Host-based routing",
        "Two routes match the same path. Which one wins?": "routing.md#Route priority",
        "How do I require a scope before an endpoint runs?": "authentication.md#Permissions",
        "How do I return JSON when authentication fails?": (
            "authentication.md#Custom authentication error"
        ),
        "How do I serve CSS and images from a directory?": "staticfiles.md",
        "Where do I put code that runs at startup and shutdown?": "lifespan.md",
        "Why is my lifespan handler not called in tests?": (
            "lifespan.md#Running lifespan in tests|testclient.md"
        ),
        "How do I make a variable available in every template?": "templates.md#Context processors",
        "How do I check which template a response rendered in a test?": (
            "templates.md#Testing template responses"
        ),
        "How do I read the query string parameters of a request?": "requests.md",
        "How do I limit the number of files in a multipart upload?": "requests.md",
        "How many sync endpoints can run at once, and can I raise that?": "threadpool.md",
        "Can the test client use trio instead of asyncio?": "testclient.md#Selecting the Async",
        "How do I test a websocket endpoint?": "testclient.md#Testing WebSocket sessions",
        "How do I fake the client's IP address in a test?": "testclient.md#Change client address",
        "How do I set an httponly cookie on a response?": "responses.md#Response",
        "Can I serialize responses with orjson?": "responses.md#JSONResponse",
        "What status code does a redirect use by default?": "responses.md#RedirectResponse",
        "How do I stream a response from a generator?": "responses.md#StreamingResponse",
        "How do I show a custom 404 page?": "exceptions.md",
        "Does an environment variable override the .env file?": (
            "config.md#Configuration precedence"
        ),
        "How do I keep a secret key out of tracebacks?": "config.md#Secrets",
        "How do I reject a websocket handshake with my own HTTP error?": (
            "websockets.md#Send Denial Response|exceptions.md#WebSocketException"
        ),
        "How do I allow cross-origin requests from my frontend?": "middleware.md#CORSMiddleware",
        "How do I store session data in a signed cookie?": "middleware.md#SessionMiddleware",
        "How do I force all traffic onto https?": "middleware.md#HTTPSRedirectMiddleware",
        "How do I compress large responses?": "middleware.md#GZipMiddleware",
        "Why do my contextvars not propagate through middleware?": (
            "middleware.md#BaseHTTPMiddleware"
        ),
        "Can I apply middleware to only some routes?": "middleware.md#Applying middleware to group",
        "How do I generate an OpenAPI schema from docstrings?": "schemas.md",
        "How do I roll back database changes between tests?": "database.md#Test isolation",
        "How do I write a class-based view with get and post methods?": "endpoints.md#HTTPEndpoint",
        "What are the steps for publishing a new release?": "contributing.md#Releasing",
    },
    (
        "How do I resize an image with Pillow?",
        "Why does my Rust build fail with a borrow checker error?",
        "What is the best way to shard a Kafka topic?",
        "How do I undo my last git rebase?",
        "Which Terraform module creates our VPC?",
        "How do I center a div with flexbox?",
        "What learning rate should I use to fine-tune BERT?",
        "Write a regex that matches ISO 8601 dates.",
        "How do I merge two pandas dataframes on a date column?",
        "What is our refund policy for annual plans?",
        "Rename the variable tmp to total in invoice.py.",
        "Thanks, that looks good. Carry on with the next step.",
        "How do I set CPU limits on a Kubernetes pod?",
        "How do I verify a Stripe webhook signature?",
        "How do I schedule a Celery task every night?",
        "How do I hash passwords with argon2?",
        "How do I rotate nginx access logs?",
        "How do I define a gRPC service in a proto file?",
        "How do I add a column to the Django admin list page?",
        "How do I evict old keys from Redis?",
    ),
)

MARKDOWN = Library(
    "markdown",
    "3.7",
    {
        "How do I convert a file to HTML from the shell?": "cli.md",
        "How do I pass extension settings on the command line?": "cli.md#Using Extensions",
        "How should commit messages be written?": "contributing.md#Commit Message",
        "How do I set up a virtualenv to work on the project?": "contributing.md#Development Env",
        "What is the procedure for cutting a release?": "contributing.md#Release Process",
        "Why do my nested lists need four spaces?": "index.md#Differences|reference.md",
        "How do I install the development version from git?": "install.md",
        "Can I get HTML5 output instead of XHTML?": "reference.md",
        "Do I need to reset the parser between documents?": (
            "reference.md|extensions/footnotes.md#Resetting"
        ),
        "How do I assert that some Markdown renders to given HTML in a test?": "test_tools.md",
        "How do I define an acronym so that it gets a tooltip?": "extensions/abbreviations.md",
        "How do I add a warning box to a page?": "extensions/admonition.md",
        "How do I change the source lines before parsing starts?": (
            "extensions/api.md#Preprocessors"
        ),
        "How do I modify the element tree after blocks are parsed?": (
            "extensions/api.md#Tree processors"
        ),
        "How does my extension accept options from the user?": (
            "extensions/api.md#Configuration Settings"
        ),
        "How do I remove a built-in processor from a registry?": "extensions/api.md#Registr",
        "How do I put a CSS class on a paragraph?": "extensions/attr_list.md",
        "How do I get line numbers in highlighted code?": (
            "extensions/code_hilite.md|extensions/fenced_code_blocks.md"
        ),
        "Where does the stylesheet for Pygments come from?": "extensions/code_hilite.md#Setup",
        "What is the syntax for a term and its definition?": "extensions/definition_lists.md",
        "Can I delimit code with three backticks?": "extensions/fenced_code_blocks.md",
        "How do I change the backlink text of a footnote?": "extensions/footnotes.md",
        "Why is Markdown inside a div not rendered?": "extensions/md_in_html.md",
        "How do I read the author and title from the top of a document?": (
            "extensions/meta_data.md"
        ),
        "Can a single newline become a br tag?": "extensions/nl2br.md",
        "How do I get curly quotes and em dashes?": "extensions/smarty.md",
        "How do I align a table's columns with an attribute and not a style?": (
            "extensions/tables.md"
        ),
        "How do I add permalinks to headings?": "extensions/toc.md",
        "How do I limit the depth of the table of contents?": "extensions/toc.md",
        "How do I turn words in double brackets into links?": "extensions/wikilinks.md",
    },
    (
        "How do I profile a slow SQL query in Postgres?",
        "Why is my Docker image so large?",
        "How do I mock the clock in Jest?",
        "What port does the staging database listen on?",
        "How do I upload a file to S3 with boto3?",
        "Fix the off-by-one error in pagination.",
        "Who is on call this weekend?",
        "How do I cancel an asyncio task?",
        "Yes, go ahead and push the branch.",
        "How do I train a random forest with scikit-learn?",
        "How do I merge two PDF files?",
        "How do I read an Excel sheet in Python?",
        "How do I write a Sphinx directive?",
        "How do I typeset a matrix in LaTeX?",
        "How do I validate XML against an XSD schema?",
        "How do I make a React component re-render?",
        "How do I send HTML email over SMTP?",
        "How do I spell-check a Word document?",
        "How do I scrape a page that needs JavaScript?",
        "How do I escape a newline in a CSV field?",
    ),
)
