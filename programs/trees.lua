-- Keeps one large tree while it builds and drops smaller ones.
local function tree(depth)
    return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)}
end

local function count(node)
    return node[1] and 1 + count(node[1]) + count(node[2]) or 1
end

local kept, nodes = tree(16), 0
for _ = 1, 40 do
    nodes = nodes + count(tree(12))
end
print(nodes + count(kept))
