async def contents(revision):
    paths = [path for path, file in revision.files.items() if file.kind != "submodule"]
    return {
        path: data.decode() for path, data in zip(paths, await revision.read(paths), strict=True)
    }
