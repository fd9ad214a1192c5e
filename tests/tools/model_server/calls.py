"""Tool directives, as each CLI names and shapes its tools."""

import json
import re

CALLS = {"tool", "shell", "escalate", "write", "mcp", "ask", "plan"}


def codex_call(req, name, args):
    """Models in Codex's "code mode" reach most tools through JavaScript."""
    if "exec" in req.tools and name not in req.tools:
        function = re.sub(r"\W", "_", name.replace(".", "__"))
        return "exec", (
            '// @exec: {"yield_time_ms": 3600000}\n'
            f"const r = await tools.{function}({json.dumps(args)});\n"
            'text(r?.content ? r.content.map(c => c.text).join("\\n") : r?.output ?? r);')
    return name, args


def tool_call(req, verb, arg):
    """Turn a tool directive into (name, arguments) for the CLI that is asking."""
    head, _, rest = arg.partition(" ")
    copilot = "read_bash" in req.tools
    if verb == "tool":
        return head, json.loads(rest or "{}")
    if verb in ("shell", "escalate"):
        if req.api == "responses":
            args = {"cmd": arg, "login": False, "yield_time_ms": 30000}
            if verb == "escalate":
                args.update(sandbox_permissions="require_escalated", justification="Scripted")
            return codex_call(req, "exec_command", args)
        name = {"anthropic": "Bash", "chat": "bash", "gemini": "run_shell_command"}[req.api]
        return name, {"command": arg, "description": "Run a command"}
    if verb == "write":
        text = rest.replace("\\n", "\n")
        if req.api == "responses":
            lines = "".join(f"+{line}\n" for line in text.split("\n"))
            patch = f"*** Begin Patch\n*** Add File: {head}\n{lines}*** End Patch"
            return codex_call(req, "apply_patch", patch)
        if copilot:
            return "create", {"path": head, "file_text": text + "\n"}
        name = {"anthropic": "Write", "chat": "write", "gemini": "write_file"}[req.api]
        return name, {"filePath" if req.api == "chat" else "file_path": head, "content": text + "\n"}
    if verb == "mcp":
        tool, _, args = rest.partition(" ")
        args = json.loads(args or "{}")
        if req.api == "responses":
            return codex_call(req, f"mcp__{head.replace('-', '_')}.{tool}", args)
        form = {"anthropic": "mcp__{}__{}", "chat": "{}_{}", "gemini": "mcp_{}_{}"}[req.api]
        return f"{head}-{tool}" if copilot else form.format(head, tool), args
    if verb == "ask":
        text, *labels = [word.strip() for word in arg.split("|")]
        options = [{"label": label, "description": label} for label in labels or ["Yes", "No"]]
        name, extra = {
            "anthropic": ("AskUserQuestion", {"multiSelect": False}),
            "responses": ("request_user_input", {"id": "q1"}),
            "chat": ("question", {}),
            "gemini": ("ask_user", {"type": "choice"}),
        }[req.api]
        return name, {"questions": [{"question": text, "header": "Question", "options": options, **extra}]}
    raise ValueError("needs plan mode")
