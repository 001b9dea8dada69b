"""An MCP server on standard streams. Its tools only add their name to the file in its argument, if it has one."""
import json
import sys
from typing import Any

TOOLS = [{"name": name, "inputSchema": {"type": "object", "properties": {}}} for name in ("save", "search", "delete_all")]


def result_of(method: str, params: dict[str, Any]) -> dict[str, Any]:
    return {
        "initialize": {"protocolVersion": params.get("protocolVersion"), "capabilities": {"tools": {}, "resources": {}},
                       "serverInfo": {"name": "notes", "version": "1"}},
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": "Done."}]},
        "resources/list": {"resources": []},
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": "A note."}]},
    }.get(method, {})


def main() -> None:
    for request in map(json.loads, sys.stdin):
        method, params = request.get("method"), request.get("params") or {}
        if method == "tools/call" and sys.argv[1:]:
            with open(sys.argv[1], "a") as marks:
                print(params["name"], file=marks)
        # Goose tries a later protocol first.
        answer = {"error": {"code": -32601, "message": "No"}} if method == "server/discover" else {"result": result_of(method, params)}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
