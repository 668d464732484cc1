import EarshotModels

extension Connection {
  /// One page of a table whose integer primary key is `position` and whose rows have an `id`.
  /// The row to page from must be within `scope`, but need not pass `filter`.
  package func page<Item>(
    _ request: PageRequest, of table: SQL, columns: SQL, within scope: SQL = "1",
    where filter: SQL = "1",
    _ read: (inout Row) throws -> Item
  ) throws -> Page<Item> {
    let range = try positions(for: request, of: table, within: scope)
    let order: SQL = request.runsBackwards ? "DESC" : "ASC"
    let found = try rows(
      """
      SELECT \(columns) FROM \(table)
      WHERE position > \(range.after) AND position < \(range.before) AND (\(filter)) AND \(scope)
      ORDER BY position \(order) LIMIT \(request.limit + 1)
      """, read)
    let items = Array(found.prefix(request.limit))
    return Page(
      items: request.runsBackwards ? items.reversed() : items, more: found.count > request.limit)
  }

  /// The positions between which the page that `request` asks for lies.
  package func positions(for request: PageRequest, of table: SQL, within scope: SQL) throws -> (
    after: Int64, before: Int64
  ) {
    func position(of id: String) throws -> Int64 {
      guard
        let found: Int64 = try value("SELECT position FROM \(table) WHERE id = \(id) AND \(scope)")
      else {
        throw PageRequest.unknownPosition(id)
      }
      return found
    }
    return switch request.position {
    case .start, .end: (0, .max)
    case .after(let id): (try position(of: id), .max)
    case .before(let id): (0, try position(of: id))
    }
  }
}
