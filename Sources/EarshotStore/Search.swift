internal import CSQLite

extension String {
  /// The form in which text is searched: SQLite's own `lower` and `LIKE` know only ASCII.
  ///
  /// Case is ignored, and composed and decomposed spellings of a letter are the same.
  package var searchForm: [UInt8] {
    guard utf8.contains(where: { $0 >= 0x80 }) else { return Array(lowercased().utf8) }
    // Going through upper case first makes ς meet σ, and ß meet ss.
    return uppercased().lowercased()._nfcCodeUnits
  }
}

/// Adds the SQL function `search_form(text)`, which gives `String.searchForm` as a blob.
func addSearchFunction(to connection: OpaquePointer?) -> Int32 {
  sqlite3_create_function(
    connection, "search_form", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nil,
    { context, _, arguments in
      let stored = UnsafeRawBufferPointer(
        start: sqlite3_value_blob(arguments?[0]), count: Int(sqlite3_value_bytes(arguments?[0])))
      let form = String(decoding: stored, as: UTF8.self).searchForm
      sqlite3_result_blob(context, form, Int32(form.count), earshot_sqlite_transient())
    }, nil, nil)
}
