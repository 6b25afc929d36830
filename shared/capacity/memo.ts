export function remember<Key, Value>(memory: Map<Key, Value>, key: Key, compute: () => Value): Value {
  if (!memory.has(key)) memory.set(key, compute());
  return memory.get(key) as Value;
}
