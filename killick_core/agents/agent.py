"""The facts that an agent's file may state. Hooks import these files, so they hold only data."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Agent(NamedTuple):
    name: str  # its command, and its name in stored data
    label: str  # its name for people

    # Its requests. A field is a header or `body`, then keys into that JSON, joined by dots.
    user_agents: tuple[str, ...] = ()  # lower-case parts of its User-Agent or originator
    provider: str = ""  # whose API it speaks, if that is always the same
    session_fields: tuple[str, ...] = ()
    sends_no_session: bool = False  # so its sessions are known by their run and first prompt
    # For "work", "sub-agent", "side" and "compaction": fields, and patterns that match their value.
    purposes: Mapping[str, Mapping[str, str]] = {}
    thread_header: str = ""  # holds a sub-agent's id
    parent_header: str = ""  # holds the parent's session, where a sub-agent has its own
    subagent_tool: str = ""  # offered only to sub-agents
    always_offers_tools: bool = False  # so a request without any is a side request
    compacts_at: Callable[[int], int] = lambda window: window  # the history that it summarises
    compacts_when_idle: tuple[int, int] | None = None  # from so many tokens, after so many seconds
    tools: Mapping[str, str] = {}  # by `Verb`, names with spaces between

    # The text that it adds to a conversation. All but tags and endings are regular expressions.
    tags: Mapping[str, str] = {}  # by `Voice`, wrappers' names with spaces between
    beginnings: Mapping[str, str] = {}  # by `Voice`, how its untagged text starts
    summary_request: str = ""  # in the prompt with which it compacts itself
    summary_reply: str = ""  # starts its summary, if it sends that as the first reply
    side_prompt: str = ""  # starts the prompt of a side request
    side_system: str = ""  # in the system prompt of one
    prompt_suffix: str = ""  # starts what it appends to a typed prompt
    slash_command: str = ""  # a typed command, with its name and arguments in groups
    lead_in: str = ""  # a notice in a block of its own, which a gateway may join to the prompt
    interjection: str = ""  # comes before words that were typed during a turn
    after_interjection: str = ""
    objection: str = ""  # starts the result of a call that the user refused with a reason
    editor_context: str = ""  # starts a prompt that has an editor's state ahead of it
    after_editor_context: str = ""
    attachments_start: str = ""  # the whole part that comes before attached files
    attachments_end: str = ""
    restated_context: str = ""  # starts its opening context, sent again after it compacts itself
    instructions_endings: tuple[str, ...] = ()  # end a tool result that brings instruction files
    skill_result: str = ""  # starts a tool result that is a skill
    skill_launch: str = ""  # starts a tool result that a skill's text follows
    job_started: str = ""  # in the result of a call that goes on running, with its id in a group
    report: str = ""  # starts a notice or a result that holds a background job's report
    users_command: str = ""  # starts a notice of a command that the user ran, which is in a group
    directory_lead: str = ""  # comes just before its working directory
    exit_status: str = ""  # a line of a shell's result, with the status in a group
    mcp_listing: str = ""  # lists Killick's server, if it offers MCP tools only on demand
    mcp_tool: str = ""  # the name of such a tool, with {} for Killick's name for it

    # Its standing context. Killick trims it only for an agent that has an `mcp_name`.
    mcp_name: str = ""  # matches an MCP tool's name, with the server and the tool in two groups
    library_user_agent: str = ""  # matches when it runs inside someone's program
    tool_search: str = ""  # the tool that loads a deferred one by its name
    listings: Mapping[str, str] = {}  # by `PieceKind`, patterns with the group `entries`
    instruction_file: str = ""  # a pattern with the groups `path` and `text`
    switches: Mapping[str, str] = {}  # how to shed a {name} or a {server}, by `PieceKind`

    # Its hooks and transcripts.
    tool_events: tuple[str, str] = ("PreToolUse", "PostToolUse")
    refuses_by_decision: bool = False  # a hook says `decision`, not `permissionDecision`
    context_after_call: bool = False  # only the hook after a call can add context
    blind_shell_tool: str = ""  # what its hooks call the shell, if they get no exit status
    quiet_stop_keys: tuple[str, ...] = ()  # mark a stop event whose output would start a turn
    has_reader: bool = True
    transcript_glob: str = ""  # matches the transcript that its stop hook names
    notes_usage: bool = False  # of every call, so `killick profile` can replay its transcripts

    # Its command line and environment.
    resume_arguments: tuple[str, ...] = ()  # with {} for the session's id
    can_be_asked: bool = False  # headless and without tools, as its launcher says how
    shell_variables: tuple[str, ...] = ()  # set in the commands that it runs
    session_variables: tuple[str, ...] = ()  # those that hold its session's id
    home_variables: tuple[str, ...] = ()  # move its files
    ca_variables: tuple[str, ...] = ()  # name more certificates to trust
    proxy_variables: Mapping[str, str] = {}  # to set, for it to tell a proxy more
