import EarshotModels

/// The objects of one kind that live only in memory, in the order in which they began.
///
/// Past a thousand, the oldest that are over make way.
struct History<Item: Identifiable & Codable & Sendable> where Item.ID: TextIdentifier {
  private static var capacity: Int { 1000 }

  private var order: [Item.ID] = []
  private var items: [Item.ID: Item] = [:]
  private let isOver: (Item) -> Bool

  init(isOver: @escaping (Item) -> Bool) { self.isOver = isOver }

  var all: [Item] { order.compactMap { items[$0] } }

  subscript(id: Item.ID) -> Item? { items[id] }
  subscript(text text: String) -> Item? { Item.ID(rawValue: text).flatMap { items[$0] } }

  /// Adds the item, or replaces the one with its ID.
  mutating func record(_ item: Item) {
    guard items.updateValue(item, forKey: item.id) == nil else { return }
    if order.count >= Self.capacity,
      let oldest = order.firstIndex(where: { items[$0].map(isOver) ?? true })
    {
      items[order.remove(at: oldest)] = nil
    }
    order.append(item.id)
  }
}

extension Problem {
  /// `kind` is the singular of a resource's name, such as `session`.
  static func unknown(_ kind: String, _ id: String) -> Problem {
    .notFound("unknown_\(kind)", "There is no \(kind) \(id.quoted) here. Check the ID.")
  }
}
