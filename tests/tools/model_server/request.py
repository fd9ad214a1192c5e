"""Reading the four APIs' requests into one form."""

import json
import re
from dataclasses import dataclass, field

CODEX_PREAMBLE = re.compile(r"\A(?:Script completed\n)?Wall time.*\nOutput:\n+")


def text_of(content):
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content)
    if isinstance(content, dict):
        return content["text"] if "text" in content else json.dumps(content)
    return content or ""


@dataclass
class Request:
    """A model request, reduced to what scripts need."""

    api: str
    body: dict
    model: str = ""
    effort: str | None = None
    tools: list = field(default_factory=list)
    history: list = field(default_factory=list)  # (user|system|result, text)


def read_request(api, path, body):
    req = Request(api, body, body.get("model", ""))

    def add(kind, content):
        req.history.append((kind, text_of(content)))

    def parts(content):
        return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]

    def add_tools(tools, prefix=""):
        for tool in tools or []:
            if tool.get("type") == "namespace":
                inner = "" if tool["name"] == "functions" else tool["name"] + "."
                add_tools(tool.get("tools"), inner)
            elif "functionDeclarations" in tool:
                add_tools(tool["functionDeclarations"])
            else:
                name = tool.get("function", tool).get("name") or tool.get("type", "")
                req.tools.append(prefix + name)

    add_tools(body.get("tools"))
    if api == "anthropic":
        req.effort = body.get("output_config", {}).get("effort")
        for message in body.get("messages", []):
            req.effort = message.get("output_config", {}).get("effort", req.effort)
            for part in parts(message.get("content")):
                if part["type"] == "tool_result":
                    add("result", part.get("content"))
                elif part["type"] == "text" and message["role"] != "assistant":
                    add(message["role"], part)
    elif api == "responses":
        req.effort = (body.get("reasoning") or {}).get("effort")
        items = body.get("input", [])
        for item in items if isinstance(items, list) else [{"role": "user", "content": items}]:
            kind = item.get("type", "message")
            req.effort = (item.get("reasoning") or {}).get("effort", req.effort)
            if kind == "additional_tools":
                add_tools(item.get("tools"))
            elif kind.endswith("_output") and item.get("call_id"):
                add("result", CODEX_PREAMBLE.sub("", text_of(item.get("output", item.get("tools")))))
            elif kind == "agent_message":  # a task for a Codex subagent
                add("system", [part.get("encrypted_content", part) for part in item["content"]])
            elif kind == "message" and item["role"] == "user":
                for part in parts(item["content"]):
                    if "text" in part:
                        add("user", part)
    elif api == "chat":
        req.effort = body.get("reasoning_effort")
        for message in body.get("messages", []):
            if message["role"] == "tool":
                add("result", message.get("content"))
            elif message["role"] == "user":
                for part in parts(message.get("content")):
                    if "text" in part:
                        add("user", part)
    else:
        req.model = path.rsplit("/", 1)[-1].split(":")[0]
        for message in body.get("contents", []):
            for part in message.get("parts", []):
                if "functionResponse" in part:
                    response = part["functionResponse"].get("response", {})
                    add("result", response.get("output", response))
                elif "text" in part and message.get("role") == "user":
                    add("user", part)
    return req
