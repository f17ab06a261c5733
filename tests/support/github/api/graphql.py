"""The corner of GitHub's GraphQL schema that reads blobs."""

from graphql import GraphQLError, build_schema, graphql_sync

from tests.support.github.api.routing import Endpoint

TEXT_BYTES = 512_000
SCHEMA = build_schema("""
    scalar GitObjectID
    type Query { repository(owner: String!, name: String!): Repository }
    type Repository { object(oid: GitObjectID, expression: String): GitObject }
    interface GitObject { oid: GitObjectID! }
    type Commit implements GitObject { oid: GitObjectID! }
    type Tree implements GitObject { oid: GitObjectID! }
    type Blob implements GitObject {
        oid: GitObjectID!
        byteSize: Int!
        isBinary: Boolean
        isTruncated: Boolean!
        text: String
    }
""")


def query(call):
    def repository(info, owner, name):
        repo = call.github.repos.get(f"{owner}/{name}".lower())
        if repo not in call.token.repos:
            raise GraphQLError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return {"object": lambda info, oid=None, expression="": _object(repo, oid or expression)}

    result = graphql_sync(
        SCHEMA,
        call.body["query"],
        root_value={"repository": repository},
        variable_values=call.body.get("variables"),
    )
    if result.data is None:
        call.github.violations.append(f"invalid GraphQL query: {result.errors}")
    return result.formatted


def _object(repo, name):
    if not (found := repo.git.read(name)):
        return None
    sha, kind, content = found
    binary = b"\0" in content[:8000]
    return {
        "__typename": kind.title(),
        "oid": sha,
        "byteSize": len(content),
        "isBinary": binary,
        "isTruncated": len(content) > TEXT_BYTES,
        # Lossy for other encodings, so a client has to check the hash.
        "text": None if binary else content[:TEXT_BYTES].decode(errors="replace"),
    }


ENDPOINT = Endpoint("POST", "graphql", "contents:read", query)
