// The fuzzer of what is not a trace file: typed numbers and SQL, and what arrives on a socket. An
// input's first byte chooses the parser.
#include <sys/socket.h>
#include <unistd.h>

#include <weft/armnn.h>

#include "base/number.h"
#include "base/units.h"
#include "cli/record_output.h"
#include "cli/watch.h"
#include "codec/json.h"
#include "exercise.h"
#include "query/copy_statement.h"
#include "query/csv_filter.h"
#include "query/dialect.h"
#include "record/connection.h"
#include "reports/reports.h"
#include "trace/open.h"
#include "view/viewer.h"

static void parse_numbers(weft_text input, Arena *arena) {
    const char *string = arena_copy(arena, input.data, input.size);
    Buffer out = {0};
    int64_t ns, same_ns;
    uint64_t number, same_number;
    double real, same_real;
    parse_size(string, &number);
    if (parse_duration(string, &ns)) {
        print_int(&out, ns);
        buffer_add_string(&out, "ns");
        require(parse_duration(buffer_string(&out), &same_ns) && same_ns == ns, "times read back");
        print_duration(&out, (double)ns);
        print_count(&out, ns);
    }
    out.size = 0;
    if (parse_uint(input, &number)) {
        print_uint(&out, number);
        require(parse_uint(buffer_text(&out), &same_number) && same_number == number,
                "integers read back");
    }
    out.size = 0;
    if (parse_double(string, &real) && real == real) {
        print_double(&out, real);
        require(parse_double(buffer_string(&out), &same_real) && same_real == real,
                "doubles read back");
    }
    buffer_free(&out);
}

static void parse_text(weft_text input, Arena *arena) {
    Buffer printed = {0}, scratch = {0};
    weft_text value;
    for (weft_text rest = input; json_next(&rest, &value, &scratch) != JSON_INVALID;)
        continue;
    bool is_valid = json_print_string(&printed, input);
    weft_text rest = buffer_text(&printed);
    require(is_valid == utf8_is_valid(input) && json_next(&rest, &value, &scratch) == JSON_STRING &&
                (!is_valid ||
                 (value.size == input.size && memcmp(value.data, input.data, input.size) == 0)),
            "JSON strings read back");
    print_for_terminal(&printed, input);
    json_print_standard(&printed, input);
    report_parse(&(Report){0}, "report.sql", arena_copy(arena, input.data, input.size), arena);
    buffer_free(&printed);
    buffer_free(&scratch);
}

// What weft does to SQL before DuckDB sees it.
static void parse_sql(weft_text input, Arena *arena) {
    const char *sql = arena_copy(arena, input.data, input.size);
    weft_error error;
    sql_is_complete(text_of(sql));
    require(sql_count_queries(sql) <= sql_count_statements(sql), "a query is a statement");
    sql_count_name(sql, "FROM", "slice");
    Buffer translated = {0};
    dialect_translate(text_of(sql), &translated, &error);
    buffer_free(&translated);
    for (weft_text rest = text_of(sql), statement; sql_next_statement(&rest, &statement);) {
        CopyStatement copy = {0};
        if (is_copy_to(statement) && copy_statement_parse(&copy, statement, &error))
            copy_option(&copy, "format");
        vec_free(&copy.options);
    }

    // An error quotes its statement, so the same text stands in for the error.
    Adapted adapted = {.sql = sql};
    do
        (void)fail(&error, WEFT_ERROR_QUERY, "%s", sql);
    while (dialect_adapt(&adapted, &error));
    adapted_free(&adapted);
}

static void filter_csv(weft_text input, size_t piece_size, Buffer *out) {
    Buffer waiting = {0};
    do {
        size_t size = MIN(piece_size, input.size);
        buffer_add(&waiting, input.data, size);
        input = text_after(input, size);
        csv_filter(&(CsvDialect){",", "", '"', '"'}, &waiting, !input.size, out);
    } while (input.size);
    buffer_free(&waiting);
}

static void parse_csv(weft_text input) {
    Buffer whole = {0}, pieces = {0};
    filter_csv(input, input.size, &whole);
    filter_csv(input, 3, &pieces);
    require(hash_bytes(buffer_text(&whole)) == hash_bytes(buffer_text(&pieces)),
            "CSV is marked alike in whatever pieces it comes");
    buffer_free(&whole);
    buffer_free(&pieces);
}

// Sends the next piece. False when none is left, or the other end takes no more.
static bool send_piece(int socket, uint8_t piece_size, weft_text *rest) {
    char answers[4 * KIB];
    while (recv(socket, answers, sizeof answers, MSG_DONTWAIT) > 0)
        continue;
    size_t size = MIN(rest->size, 4 * (size_t)piece_size + 5);
    bool is_sent = size && send(socket, rest->data, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    *rest = text_after(*rest, size);
    return is_sent;
}

static void command_sender(weft_text input, int ours, int theirs) {
    weft_armnn *sender;
    weft_armnn_options options = {.size = sizeof options, .max_packet_size = 256};
    weft_armnn_counter counter = {
        .size = sizeof counter, .category = "c", .name = "n", .uid = 1, .cores = 200};
    require(!weft_armnn_create(&options, &sender, NULL) &&
                !weft_armnn_add_category(sender, "c", 0, 0, NULL) &&
                !weft_armnn_add_counter(sender, &counter, NULL) &&
                !weft_armnn_open_socket(sender, theirs, NULL),
            "a sender can be made");
    for (weft_text rest = text_after(input, 1); send_piece(ours, (uint8_t)input.data[0], &rest);)
        weft_armnn_poll(sender, 0, NULL);
    shutdown(ours, SHUT_RDWR); // or closing might wait for room
    weft_armnn_close(sender, NULL);
}

static bool list_directory(void *out, const Directory *directory, weft_error *error) {
    return list_counters(directory, out, error);
}

static void feed_recorder(weft_text input, int ours, int theirs) {
    weft_error error;
    Sink out = {0};
    require(sink_open(&out, "/dev/null", &error), "a sink can be opened");
    Recorder recorder = {.options.starts_timeline = true,
                         .events = {.context = &out, .say = say, .directory_came = list_directory}};
    Connection connection = {.fd = theirs};
    for (weft_text rest = text_after(input, 1); send_piece(ours, (uint8_t)input.data[0], &rest);)
        connection_read(&recorder, &connection);
    connection_finish(&recorder, &connection);
    sink_close(&out);
}

static void talk(weft_text input, void (*listen)(weft_text input, int ours, int theirs)) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "there are sockets");
    if (input.size)
        listen(input, ends[0], ends[1]);
    close(ends[0]);
    close(ends[1]);
}

// Stands in for the HTTP server, which is libmicrohttpd's. `connection` is a Map of parameters.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's --wrap chooses the name
const char *__wrap_request_parameter(const Request *request, const char *name) {
    const char **value = map_find(request->connection, text_of(name));
    return value ? *value : NULL;
}

static Viewer *shared_viewer(void) {
    static const char *const paths[] = {SAMPLES "/ctf/local-nvidia-all-events",
                                        SAMPLES "/armnn/made_2002_counters_le.armnn"};
    static Catalog catalog;
    static Progress progress;
    static Viewer viewer;
    weft_error error;
    if (viewer.index)
        return &viewer;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Trace *trace = trace_open(paths[i], &(weft_options){.threads = 1}, NULL, NULL, &error);
        require(trace && vec_push(&catalog.traces, trace), "the samples open");
        trace->id = (int)i;
    }
    viewer = VIEWER_INIT(&catalog, &progress);
    viewer.engine = engine_open(&catalog, &error);
    require(viewer.engine && viewer_reindex(&viewer, false, &error), "the samples can be indexed");
    // The two routes that run SQL are refused after this: their text is DuckDB's to parse.
    engine_close(viewer.engine);
    viewer.engine = NULL;
    return &viewer;
}

// The input is "ROUTE?NAME=VALUE&NAME=VALUE", a line feed and the body.
static void ask_viewer(weft_text input, Arena *arena) {
    Map parameters = {0};
    weft_text query = text_split(&input, '\n'), route = text_split(&query, '?');
    while (query.data) {
        weft_text value = text_split(&query, '&'), name = text_split(&value, '=');
        const char **kept = map_put(&parameters, name, sizeof *kept, NULL);
        *kept = arena_copy(arena, value.data, value.size);
    }
    Request request = {arena_copy(arena, route.data, route.size), true,
                       arena_copy(arena, input.data, input.size), &parameters};
    Response response = {.status = 200, .type = "application/json", .file = -1};
    viewer_handle(shared_viewer(), &request, &response);
    require(strcmp(response.type, "application/json") != 0 || is_json(buffer_text(&response.body)),
            "the viewer answers in JSON");
    buffer_free(&response.body);
    map_free(&parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    Arena arena = {0};
    weft_text input = {(const char *)data + 1, size - 1};
    if (data[0] == 'n')
        parse_numbers(input, &arena);
    else if (data[0] == 't')
        parse_text(input, &arena);
    else if (data[0] == 'q')
        parse_sql(input, &arena);
    else if (data[0] == 'c')
        parse_csv(input);
    else if (data[0] == 's')
        talk(input, command_sender);
    else if (data[0] == 'r')
        talk(input, feed_recorder);
    else if (data[0] == 'v')
        ask_viewer(input, &arena);
    arena_free(&arena);
    return 0;
}
