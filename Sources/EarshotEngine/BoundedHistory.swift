import EarshotModels

/// The objects of one kind that live only in memory, in the order in which they began.
///
/// Past a thousand of one app, or of the owner, the oldest item for which `isOver` is true is dropped.
struct BoundedHistory<Item: Identifiable & Codable & Sendable> where Item.ID: TextIdentifier {
  private static var capacity: Int { 1000 }

  private var orders: [AppName?: [Item.ID]] = [:]
  private var items: [Item.ID: Item] = [:]
  private let isOver: (Item) -> Bool

  init(isOver: @escaping (Item) -> Bool) { self.isOver = isOver }

  func all(of app: AppName?) -> [Item] { orders[app, default: []].compactMap { items[$0] } }

  subscript(id: Item.ID) -> Item? { items[id] }
  subscript(text text: String) -> Item? { Item.ID(typed: text).flatMap { items[$0] } }

  /// Adds the item, or replaces the one with its ID.
  mutating func record(_ item: Item, of app: AppName?) {
    guard items.updateValue(item, forKey: item.id) == nil else { return }
    var order = orders.removeValue(forKey: app) ?? []
    if order.count >= Self.capacity,
      let oldest = order.firstIndex(where: { items[$0].map(isOver) ?? true })
    {
      items[order.remove(at: oldest)] = nil
    }
    order.append(item.id)
    orders[app] = order
  }

  mutating func remove(where isErased: (Item) -> Bool) {
    items = items.filter { !isErased($0.value) }
    orders = orders.mapValues { $0.filter { items[$0] != nil } }.filter { !$0.value.isEmpty }
  }
}
