from killick_core.agents.agent import Agent

AGENT = Agent(
    "cline",
    "Cline",
    tools={
        "edit": "replace_in_file",
        "write": "write_to_file",
        "search": "list_files search_files",
        "to-do": "update_todo_list",
        "ask": "ask_followup_question",
    },
    tags={"pasted": "file_content folder_content", "notice": "environment_details"},
    beginnings={"pasted": r"\[\w+( for .{1,300})?\] Result:"},
    directory_lead=r"Current Working Directory \((?=[^\n]{1,500}\) Files)",
    home_variables=("CLINE_DIR",),
)
